#!/bin/bash
# A run on CPUs.
#
#   sbatch [--ntasks=N] [--cpus-per-task=N] jobs/cpu.sbatch CASE [FLAGS OF RUN]
#
# Flags given to sbatch overrule those below. HALOCLINE names the program, if it is not on the PATH.
#SBATCH --job-name=halocline
#SBATCH --ntasks=4
#SBATCH --time=01:00:00
#SBATCH --signal=USR1@180
#SBATCH --open-mode=append

: "${1:?name a case file}"
export SLURM_MPI_TYPE=${SLURM_MPI_TYPE:-pmix}
# The script outlives signals, so that the ranks can finish their checkpoint.
trap : USR1 TERM

srun --wait=60 --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" "${HALOCLINE:-halocline}" run "$@" --resume --backend cpu
