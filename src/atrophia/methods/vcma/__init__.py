"""View-centralized multi-atlas classification (Liu, Zhang and Shen, 2015)."""
