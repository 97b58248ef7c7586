# The frame-level detector of overlapping events. It holds out some sources of its own, to calibrate its decisions.
# shellcheck shell=bash disable=SC2154,SC2034
sed_options=()
if [[ $label_kind == events ]]; then
  # Whole recordings also hold the time between the events.
  features --whole-recordings logmel-sed logmel
else
  features logmel-sed logmel
fi
if [[ -n $negatives ]]; then
  negative_features "$feats"
  sed_options+=(--negatives "$negative_feats")
fi
# The model of all the data is calibrated on the folds instead.
if [[ $fold == all ]]; then sed_options+=(--valid none); fi

join_train_and_valid
configure network sed
step 2 "$dir/final.mdl" nnet-train "${config[@]}" ${sed_options[@]+"${sed_options[@]}"} --seed "$seed" \
  "$feats" "$everything" "$dir/final.mdl"
is_calibrated=yes
if [[ $label_kind != events ]]; then evaluate "$dir" nnet-forward "$feats"; fi
