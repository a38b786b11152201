/* Follows PyTorch's allocator of device memory, block by block. */
#pragma once

/* Context: as CUDA starts, and as each extension is imported, since either can come first. */
void torch_look_for_library(void);
