"""CSV logs as recordings: `layouts` says where the columns are, and `convert` reads them."""
