// Moving values between packed fp32, as the host has them, and padded device arrays.

template <typename T>
INLINE void unpack_rows(const float* packed, const float* mean, const float* scale, T* out, int rows, int columns,
                        int pitch) {
  offset i = thread_number();
  if (i >= (offset)rows * columns) return;
  int c = i % columns;
  put(out + i / columns * pitch + c, mean ? (packed[i] - mean[c]) * scale[c] : packed[i]);
}

template <typename T>
INLINE void pack_rows(const T* array, float* packed, int rows, int columns, int pitch) {
  offset i = thread_number();
  if (i < (offset)rows * columns) packed[i] = widen(array[i / columns * pitch + i % columns]);
}

KERNEL unpack(const float* packed, const float* mean, const float* scale, real* out, int rows, int columns, int pitch) {
  unpack_rows(packed, mean, scale, out, rows, columns, pitch);
}

KERNEL unpack_exact(const float* packed, const float* mean, const float* scale, float* out, int rows, int columns,
                    int pitch) {
  unpack_rows(packed, mean, scale, out, rows, columns, pitch);
}

KERNEL pack(const real* array, float* packed, int rows, int columns, int pitch) {
  pack_rows(array, packed, rows, columns, pitch);
}

KERNEL pack_exact(const float* array, float* packed, int rows, int columns, int pitch) {
  pack_rows(array, packed, rows, columns, pitch);
}

KERNEL tick(int* position) {
  if (thread_number() == 0) ++*position;
}
