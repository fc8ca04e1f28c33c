"""Keys, pseudonyms and encrypted records of a private corpus."""
