"""One reader for each kind of bag file. None holds its file open between reads."""
