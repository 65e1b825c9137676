#!/bin/bash
# A run for each value of one key, as a job array. Value N, counted from 0, writes to NAME.sweep/N.
#
#   sbatch --array=0-2 jobs/sweep.sbatch CASE parameters.alpha 0.01 0.02 0.04
#
# Flags given to sbatch overrule those below. HALOCLINE names the program, if it is not on the PATH.
#SBATCH --job-name=halocline
#SBATCH --array=0-2
#SBATCH --ntasks=1
#SBATCH --time=01:00:00
#SBATCH --signal=USR1@180
#SBATCH --open-mode=append

: "${1:?name a case file}"
export SLURM_MPI_TYPE=${SLURM_MPI_TYPE:-pmix}
values=("${@:3}")
task=$SLURM_ARRAY_TASK_ID
if ((task >= ${#values[@]})); then
  echo "Task $task has no value: ${#values[@]} were given." >&2
  exit 2
fi
if ((SLURM_ARRAY_TASK_MAX < ${#values[@]} - 1)); then
  echo "The array leaves out the last values; --array=0-$((${#values[@]} - 1)) runs them all." >&2
fi
# The script outlives signals, so that the ranks can finish their checkpoint.
trap : USR1 TERM

srun --wait=60 --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" "${HALOCLINE:-halocline}" run "$1" --resume \
  --set "$2=${values[task]}" -o "$(basename -- "$1" .toml).sweep/$task"
