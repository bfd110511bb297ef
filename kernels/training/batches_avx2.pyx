include "batches.pxi"
