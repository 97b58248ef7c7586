# Running folds, systems and table cells side by side. run-step lets only as many stages compute as there are lanes.
# shellcheck shell=bash disable=SC2154,SC2030,SC2031

spawned=()

# Without --lanes: one for each GPU, enough to fill a cluster, and otherwise one.
open_lanes() {
  local gpus=()
  if [[ -n ${ACLIB_SCHEDULER-} ]]; then
    lanes=${lanes:-${ACLIB_LANES:-16}}
  elif [[ ${ACLIB_DEVICE-} != cpu ]]; then
    local listed=${CUDA_VISIBLE_DEVICES-$(nvidia-smi --query-gpu=uuid --format=csv,noheader 2>/dev/null | grep ^GPU- | paste -sd , -)} || true
    IFS=, read -ra gpus <<<"$listed"
    if ((${#gpus[@]} > 1)); then export ACLIB_GPUS=${gpus[*]} && lanes=${lanes:-${#gpus[@]}}; fi
  fi
  lanes=${lanes:-1}
  export ACLIB_LANES=$lanes
  ((lanes > 1)) || return 0
  ACLIB_LANE_LOCKS=$(mktemp -d)
  export ACLIB_LANE_LOCKS
  trap 'rm -r "$ACLIB_LANE_LOCKS"' EXIT
}

# spawn COMMAND...: with several lanes it runs in the background, and what it sets is lost.
spawn() {
  if ((lanes == 1)); then
    "$@"
    return
  fi
  (
    trap 'exit 130' INT # a background job would ignore Ctrl-C
    spawned=()
    "$@"
    gather
  ) &
  spawned+=($!)
}

# Waits for all that was spawned, and fails if any of it did.
gather() {
  local job status=0
  for job in ${spawned[@]+"${spawned[@]}"}; do wait "$job" || status=$?; done
  spawned=()
  return "$status"
}
