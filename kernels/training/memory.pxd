# Raw pointers into NumPy arrays. `arrays` keeps each array alive as long as its pointers are in use.

cdef inline void* borrow_array(list arrays, array) except NULL:
    if not array.flags.c_contiguous:
        raise ValueError("arrays must be C-contiguous")
    arrays.append(array)
    return <void*><size_t>array.ctypes.data


cdef inline void* allocate_zeros(list arrays, size_t size) except NULL:
    """Return `size` zeroed bytes in cache lines that no other allocation shares."""
    import numpy as np

    cdef size_t address = <size_t>borrow_array(arrays, np.zeros(size + 256, np.uint8))
    return <void*>(address + 128 - address % 128)
