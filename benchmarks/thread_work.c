// Calls one update for thread_work.py, and runs its tasks one after another.
// Valgrind takes a count at each call of the three markers.

#include "f.h"

#include <stdio.h>
#include <stdlib.h>

typedef void (*Task)(void *context, int64_t number);

__attribute__((noipa)) void setup_ends(void) {}
__attribute__((noipa)) void caller_pauses(void) {}
__attribute__((noipa)) void task_ends(void) {}

// The linker puts this in the place of the runtime's thread pool.
void __wrap_iuRunTasks(int64_t count, Task task, void *context) {
  caller_pauses();
  for (int64_t number = 0; number < count; ++number) {
    task(context, number);
    task_ends();
  }
}

static DLTensor load(const char *path, DLDataType type, int rank,
                     int64_t *shape) {
  size_t count = shape[0] * (rank == 2 ? shape[1] : 1);
  void *data = malloc(count * type.bits / 8);
  FILE *file = fopen(path, "rb");
  if (!data || !file || fread(data, type.bits / 8, count, file) != count) {
    perror(path);
    exit(1);
  }
  fclose(file);
  return (DLTensor){data, {kDLCPU, 0}, rank, type, shape};
}

int main(void) {
  DLDataType f32 = {kDLFloat, 32, 1}, i64 = {kDLInt, 64, 1};
  int64_t table[] = {ROWS, WIDTH}, values[] = {COUNT, WIDTH};
  DLTensor arrays[] = {load("array0", f32, 2, table),
                       load("array1", i64, 1, values),
                       load("array2", f32, 2, values)};
  // The first call also sets the process up, and is not counted.
  DLManagedTensor *result;
  f_update(&arrays[0], &arrays[1], &arrays[2], &result);
  setup_ends();
  IuStatus status = f_update(&arrays[0], &arrays[1], &arrays[2], &result);
  caller_pauses();
  if (status.code != IuSuccess)
    fprintf(stderr, "%s\n", status.message);
  return status.code != IuSuccess;
}
