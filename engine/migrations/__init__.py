"""What earlier versions stored, in the form of this one. Old formats are known nowhere else."""
