"""Analysis and detection of electroglottograph (EGG) signals."""
