"""What compiled code is made with: decorators, the disk cache, vectors and random numbers."""
