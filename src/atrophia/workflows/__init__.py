"""What each command does, from a study to the files in its output folder."""
