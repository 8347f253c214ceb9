"""CAL images, after Brook+ (amuABIElf.h, amuABIMultiBinary.cpp) and files from AMD's compilers."""
