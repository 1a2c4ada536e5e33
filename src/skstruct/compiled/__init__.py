"""Support for compiled code: decorators, the disk cache, SIMD, random numbers and threads."""
