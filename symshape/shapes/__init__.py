"""Shape functions that know no file format. A front end's rule decodes its attributes and calls these."""
