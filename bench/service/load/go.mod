module load

go 1.27
