"""Files in and out: images, tables, study folders."""
