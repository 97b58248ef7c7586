#!/usr/bin/env bash
# NIPS4B: 87 bird and insect sounds in field recordings, in five folds. --corpus is a folder with audio/,
# events.tsv (filename, onset, offset, event_label, fold) and tags.csv (filename, labels, fold).
source "$(dirname "$0")/../steps/recipe.sh"

systems=sed links_best=yes labels=events own_options='--labels --negatives'
own_usage="
  --labels events|tags       What to learn from. The timed events are scored in either case.  [default: $labels]$negatives_usage"
parse_options "$@"
[[ $labels == events || $labels == tags ]] || die "--labels is events or tags"
[[ -n $corpus ]] || die "give --corpus; see --help"
[[ -z ${corpus_options[*]-} ]] || die "this corpus has fixed tables and folds; leave out ${corpus_options[0]%%=*}"
events=$corpus/events.tsv tags=$corpus/tags.csv corpus=$corpus/audio
for needed in "$corpus" "$events" "${!labels}"; do
  [[ -e $needed ]] || die "$needed: no such file or folder; see --help"
done

# Only the scoring sees these events: features, training and calibration know nothing but the tags.
test_on_events() {
  step 1 "$split-events" split-data --seed "$seed" --test-fold "$fold" "$exp/data-events" "$split-events"
  timed_test=$split-events/test
}

if [[ $labels == tags ]]; then
  prepare_into "$exp/data-events" annotations --annotations "$events"
  prepare annotations --annotations "$tags"
  run_systems test_on_events
else
  prepare annotations --annotations "$events"
  run_systems
fi
report
