// The datatype calls that need no other rank, as a program sees them through each ABI.
//
// ranks: 1
#include <complex.h>
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include "check.h"

static void check_named(MPI_Datatype type, const char* name, size_t size, size_t extent) {
  char got_name[MPI_MAX_OBJECT_NAME];
  int length;
  int got_size;
  MPI_Aint lower;
  MPI_Aint got_extent;
  CHECK_OK(MPI_Type_get_name(type, got_name, &length));
  CHECK_OK(MPI_Type_size(type, &got_size));
  CHECK_OK(MPI_Type_get_extent(type, &lower, &got_extent));
  CHECK_STR(got_name, name);
  CHECK_EQ(length, strlen(name));
  CHECK_MSG((size_t)got_size == size && lower == 0 && (size_t)got_extent == extent,
            "%s has size %d and extent %ld", name, got_size, (long)got_extent);
  CHECK_CLASS(MPI_Type_free(&type), MPI_ERR_TYPE);
}

#define CHECK_BASIC(type, c_type) check_named(type, #type, sizeof(c_type), sizeof(c_type))

static void check_named_types(void) {
  CHECK_BASIC(MPI_CHAR, char);
  CHECK_BASIC(MPI_WCHAR, wchar_t);
  CHECK_BASIC(MPI_UNSIGNED_SHORT, short);
  CHECK_BASIC(MPI_LONG, long);
  CHECK_BASIC(MPI_LONG_DOUBLE, long double);
  CHECK_BASIC(MPI_C_BOOL, bool);
  CHECK_BASIC(MPI_C_DOUBLE_COMPLEX, double complex);
  CHECK_BASIC(MPI_AINT, MPI_Aint);
  CHECK_BASIC(MPI_COUNT, MPI_Count);
  CHECK_BASIC(MPI_INTEGER, MPI_Fint);
  check_named(MPI_SHORT_INT, "MPI_SHORT_INT", 6, 8);
  check_named(MPI_DOUBLE_INT, "MPI_DOUBLE_INT", 12, 16);
  check_named(MPI_LONG_DOUBLE_INT, "MPI_LONG_DOUBLE_INT", 20, 32);
}

static void check_bounds(MPI_Datatype type, MPI_Aint lower, MPI_Aint extent, MPI_Aint true_lower,
                         MPI_Aint true_extent) {
  MPI_Aint got[4];
  CHECK_OK(MPI_Type_get_extent(type, &got[0], &got[1]));
  CHECK_OK(MPI_Type_get_true_extent(type, &got[2], &got[3]));
  CHECK_EQ(got[0], lower);
  CHECK_EQ(got[1], extent);
  CHECK_EQ(got[2], true_lower);
  CHECK_EQ(got[3], true_extent);
}

static void check_padding_and_markers(void) {
  const int lengths[] = {1, 1};
  const MPI_Aint places[] = {0, 8};
  MPI_Datatype fields[] = {MPI_DOUBLE, MPI_CHAR};
  MPI_Datatype type;
  CHECK_OK(MPI_Type_create_struct(2, lengths, places, fields, &type));
  check_bounds(type, 0, 16, 0, 9);
  CHECK_OK(MPI_Type_free(&type));
  CHECK(type == MPI_DATATYPE_NULL);

  CHECK_OK(MPI_Type_create_resized(MPI_INT, -3, 9, &fields[0]));
  CHECK_OK(MPI_Type_create_struct(2, lengths, places, fields, &type));
  CHECK_OK(MPI_Type_free(&fields[0]));
  check_bounds(type, -3, 9, 0, 9);
  CHECK_OK(MPI_Type_free(&type));
}

static void check_decoding(void) {
  const int size = 9;
  const int subsize = 4;
  const int start = 2;
  MPI_Datatype inner;
  MPI_Datatype outer;
  CHECK_OK(MPI_Type_create_hvector(2, 3, 40, MPI_INT, &inner));
  CHECK_OK(MPI_Type_create_subarray(1, &size, &subsize, &start, MPI_ORDER_FORTRAN, inner, &outer));
  CHECK_OK(MPI_Type_free(&inner));

  int counts[3];
  int combiner;
  int integers[5];
  MPI_Aint address;
  CHECK_OK(MPI_Type_get_envelope(outer, &counts[0], &counts[1], &counts[2], &combiner));
  CHECK(counts[0] == 5 && counts[1] == 0 && counts[2] == 1 && combiner == MPI_COMBINER_SUBARRAY);
  CHECK_CLASS(MPI_Type_get_contents(outer, 4, 0, 1, integers, NULL, &inner), MPI_ERR_ARG);
  CHECK_OK(MPI_Type_get_contents(outer, 5, 0, 1, integers, NULL, &inner));
  CHECK(integers[1] == size && integers[3] == start && integers[4] == MPI_ORDER_FORTRAN);
  CHECK_OK(MPI_Type_free(&outer));

  MPI_Datatype basic;
  CHECK_OK(MPI_Type_get_contents(inner, 2, 1, 1, integers, &address, &basic));
  CHECK(integers[0] == 2 && integers[1] == 3 && address == 40 && basic == MPI_INT);
  CHECK_OK(MPI_Type_free(&inner));
}

static void check_large_counts(void) {
  const MPI_Count count = (MPI_Count)INT_MAX + 2;
  MPI_Datatype type;
  CHECK_OK(MPI_Type_contiguous_c(count, MPI_SHORT, &type));
  CHECK_OK(MPI_Type_commit(&type));
  int narrow[4];
  MPI_Count wide;
  CHECK_OK(MPI_Type_size(type, &narrow[0]));
  CHECK_EQ(narrow[0], MPI_UNDEFINED);
  CHECK_OK(MPI_Type_size_c(type, &wide));
  CHECK_EQ(wide, 2 * count);
  CHECK_OK(MPI_Pack_size_c(3, type, MPI_COMM_SELF, &wide));
  CHECK_EQ(wide, 6 * count);

  MPI_Datatype old;
  CHECK_CLASS(MPI_Type_get_envelope(type, &narrow[0], &narrow[1], &narrow[2], &narrow[3]),
              MPI_ERR_TYPE);
  CHECK_OK(MPI_Type_get_contents_c(type, 0, 0, 1, 1, NULL, NULL, &wide, &old));
  CHECK(wide == count && old == MPI_SHORT);
  CHECK_CLASS(MPI_Type_contiguous_c(count, type, &old), MPI_ERR_COUNT);
  CHECK_OK(MPI_Type_free(&type));
}

static void check_unnamed_predefined_types(void) {
  MPI_Datatype real;
  MPI_Datatype again;
  CHECK_OK(MPI_Type_create_f90_real(7, MPI_UNDEFINED, &real));
  CHECK_OK(MPI_Type_create_f90_real(7, MPI_UNDEFINED, &again));
  CHECK(real == again);
  CHECK_CLASS(MPI_Type_free(&again), MPI_ERR_TYPE);
  const double in = 1.5;
  double inout = 2;
  CHECK_OK(MPI_Reduce_local(&in, &inout, 1, real, MPI_SUM));
  CHECK(inout == 3.5);

  CHECK_OK(MPI_Type_match_size(MPI_TYPECLASS_INTEGER, 8, &again));
  CHECK(again == MPI_INTEGER8);
}

// Debian's MPICH, whose header this is also built with, is older than the call.
static void check_value_index_pairs(void) {
#if MPI_VERSION >= 5
  MPI_Datatype pair;
  CHECK_OK(MPI_Type_get_value_index(MPI_FLOAT, MPI_INT, &pair));
  CHECK(pair == MPI_FLOAT_INT);
  CHECK_OK(MPI_Type_get_value_index(MPI_C_DOUBLE_COMPLEX, MPI_INT, &pair));
  CHECK(pair == MPI_DATATYPE_NULL);
  CHECK_OK(MPI_Type_get_value_index(MPI_FLOAT, MPI_COUNT, &pair));
  struct {
    float value;
    MPI_Count index;
  } left[] = {{1, 5}, {2, 1LL << 40}}, right[] = {{1, 7}, {0, 0}};
  CHECK_OK(MPI_Reduce_local(left, right, 2, pair, MPI_MAXLOC));
  CHECK(right[0].index == 5 && right[1].value == 2 && right[1].index == 1LL << 40);
#endif
}

static void check_packing(void) {
  const long values[] = {-2, 99, 258};
  MPI_Datatype ends;
  CHECK_OK(MPI_Type_vector(2, 1, 2, MPI_LONG, &ends));
  char packed[16];
  int position = 0;
  CHECK_CLASS(MPI_Pack(values, 1, ends, packed, 16, &position, MPI_COMM_SELF), MPI_ERR_TYPE);
  CHECK_OK(MPI_Type_commit(&ends));
  CHECK_CLASS(MPI_Pack(values, 1, ends, packed, 15, &position, MPI_COMM_SELF), MPI_ERR_TRUNCATE);
  CHECK_EQ(position, 0);

  MPI_Aint at = 0;
  CHECK_OK(MPI_Pack_external("external32", values, 1, ends, packed, 16, &at));
  CHECK_EQ(at, 8);
  CHECK(memcmp(packed, "\xff\xff\xff\xfe\0\0\x01\x02", 8) == 0);
  long back[3] = {0};
  at = 0;
  CHECK_OK(MPI_Unpack_external("external32", packed, 8, &at, back, 1, ends));
  CHECK(back[0] == -2 && back[1] == 0 && back[2] == 258);

  CHECK_OK(MPI_Reduce_local(values, back, 1, ends, MPI_SUM));
  CHECK(back[0] == -4 && back[1] == 0 && back[2] == 516);
  CHECK_CLASS(MPI_Reduce_local(values, back, 1, MPI_DOUBLE, MPI_BXOR), MPI_ERR_OP);
  CHECK_OK(MPI_Type_free(&ends));
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  check_named_types();
  check_padding_and_markers();
  check_decoding();
  check_large_counts();
  check_unnamed_predefined_types();
  check_value_index_pairs();
  check_packing();
  MPI_Finalize();
  return 0;
}
