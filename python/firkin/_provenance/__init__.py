"""What a file records of how its model was made."""
