#!/bin/bash
# A weak scaling study: the case's grid for each rank, on 1, 2, 4 and so on up to the job's ranks. It uses
# GPUs if it is given any. If its time runs out, submit it again, and it goes on.
#
#   sbatch [--nodes=N] [--ntasks=N] [--gpus-per-node=N --cpus-per-task=4] jobs/weak.sbatch CASE [FLAGS OF SCALE]
#
# Flags given to sbatch overrule those below. HALOCLINE names the program, if it is not on the PATH.
#SBATCH --job-name=halocline-weak
#SBATCH --ntasks=8
#SBATCH --time=01:00:00
#SBATCH --exclusive

: "${1:?name a case file}"
exec "${HALOCLINE:-halocline}" scale --weak --launcher srun --ranks "1..$SLURM_NTASKS" \
  --threads "${SLURM_CPUS_PER_TASK:-1}" "$@"
