// Solves Poisson's equation, -(u_xx + u_yy) = f, on the unit square with u = 0 at the edge, by
// conjugate gradients. Each rank holds one tile of the grid and trades halos with its neighbours.
//
//   mpiexec -n 4 poisson [POINTS_PER_SIDE]
//
// f is made from a known u that is cubic in x and in y. The five-point stencil is exact for such a
// function, so any error beyond the solver's tolerance is a fault, and the exit status is then 1.
// The checksum covers every bit of the answer. On Shoal it depends on the grid and on the number of
// ranks, but not on where they run.
#include <inttypes.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { default_points = 400, most_points = 30000, iterations_per_report = 250 };
static const double residual_wanted = 1e-11;  // relative to f
static const double error_allowed = 1e-8;

// A field on a tile is an array of (rows + 2) by (columns + 2) values, whose rim is the halo.
typedef struct {
  MPI_Comm grid;
  MPI_Datatype column;
  int north, south, west, east;
  int points;  // along a side of the whole grid
  int first_row, rows;
  int first_column, columns;
} Tile;

static double known_u(double x, double y) { return (x - x * x * x) * (y * y - y * y * y); }

static double known_f(double x, double y) {
  return 6 * x * (y * y - y * y * y) - (x - x * x * x) * (2 - 6 * y);
}

static size_t at(const Tile* tile, int row, int column) {
  return (size_t)row * (tile->columns + 2) + column;
}

static double spacing(const Tile* tile) { return 1.0 / (tile->points + 1); }
static double x_of(const Tile* tile, int column) {
  return (tile->first_column + column) * spacing(tile);
}
static double y_of(const Tile* tile, int row) { return (tile->first_row + row) * spacing(tile); }

static void take_share(int points, int part, int parts, int* first, int* count) {
  *first = (int)((int64_t)points * part / parts);
  *count = (int)((int64_t)points * (part + 1) / parts) - *first;
}

static Tile make_tile(int points, const int shape[2]) {
  Tile tile = {.points = points};
  const int periodic[2] = {0, 0};
  MPI_Cart_create(MPI_COMM_WORLD, 2, shape, periodic, 0, &tile.grid);
  MPI_Cart_shift(tile.grid, 0, 1, &tile.north, &tile.south);
  MPI_Cart_shift(tile.grid, 1, 1, &tile.west, &tile.east);

  int rank = 0;
  int place[2];
  MPI_Comm_rank(tile.grid, &rank);
  MPI_Cart_coords(tile.grid, rank, 2, place);
  take_share(points, place[0], shape[0], &tile.first_row, &tile.rows);
  take_share(points, place[1], shape[1], &tile.first_column, &tile.columns);

  MPI_Type_vector(tile.rows, 1, tile.columns + 2, MPI_DOUBLE, &tile.column);
  MPI_Type_commit(&tile.column);
  return tile;
}

static double* new_field(const Tile* tile) {
  double* field = calloc(at(tile, tile->rows + 2, 0), sizeof(double));
  if (!field) {
    fprintf(stderr, "poisson: no memory for a tile of %d by %d\n", tile->rows, tile->columns);
    MPI_Abort(MPI_COMM_WORLD, 2);
  }
  return field;
}

static void exchange_halos(const Tile* tile, double* field) {
  const int rows = tile->rows;
  const int columns = tile->columns;
  const struct {
    int neighbour, count;
    MPI_Datatype type;
    size_t edge, halo;
  } sides[4] = {
      {tile->north, columns, MPI_DOUBLE, at(tile, 1, 1), at(tile, 0, 1)},
      {tile->south, columns, MPI_DOUBLE, at(tile, rows, 1), at(tile, rows + 1, 1)},
      {tile->west, 1, tile->column, at(tile, 1, 1), at(tile, 1, 0)},
      {tile->east, 1, tile->column, at(tile, 1, columns), at(tile, 1, columns + 1)},
  };
  MPI_Request requests[8];
  MPI_Status statuses[8];
  for (int i = 0; i < 4; ++i) {
    MPI_Irecv(field + sides[i].halo, sides[i].count, sides[i].type, sides[i].neighbour, 0,
              tile->grid, &requests[i]);
    MPI_Isend(field + sides[i].edge, sides[i].count, sides[i].type, sides[i].neighbour, 0,
              tile->grid, &requests[4 + i]);
  }
  MPI_Waitall(8, requests, statuses);
}

static void apply_stencil(const Tile* tile, double* in, double* out) {
  exchange_halos(tile, in);
  const size_t stride = at(tile, 1, 0);
  for (int row = 1; row <= tile->rows; ++row) {
    for (size_t i = at(tile, row, 1); i <= at(tile, row, tile->columns); ++i) {
      out[i] = 4 * in[i] - in[i - 1] - in[i + 1] - in[i - stride] - in[i + stride];
    }
  }
}

static double dot(const Tile* tile, const double* a, const double* b) {
  double sum = 0;
  for (int row = 1; row <= tile->rows; ++row) {
    for (size_t i = at(tile, row, 1); i <= at(tile, row, tile->columns); ++i) sum += a[i] * b[i];
  }
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, tile->grid);
  return sum;
}

// out = a + scale * b
static void add_scaled(const Tile* tile, double* out, const double* a, double scale,
                       const double* b) {
  for (int row = 1; row <= tile->rows; ++row) {
    for (size_t i = at(tile, row, 1); i <= at(tile, row, tile->columns); ++i) {
      out[i] = a[i] + scale * b[i];
    }
  }
}

// Rank 0 reports now and then, and any rank does when it finds itself in another process.
static void report_progress(const Tile* tile, int iteration, double residual) {
  static pid_t process;
  const pid_t earlier = process;
  process = getpid();
  int rank = 0;
  MPI_Comm_rank(tile->grid, &rank);
  if (iteration > 0 && process != earlier) {
    printf("rank %d went from process %d to %d at iteration %d\n", rank, earlier, process,
           iteration);
  }
  if (rank == 0 && iteration > 0 && iteration % iterations_per_report == 0) {
    printf("residual    %.1e at iteration %d\n", residual, iteration);
  }
  fflush(stdout);
}

// Starts from u = 0, and returns the number of iterations.
static int solve(const Tile* tile, double* u) {
  double* residual = new_field(tile);
  double* direction = new_field(tile);
  double* product = new_field(tile);
  for (int row = 1; row <= tile->rows; ++row) {
    for (int column = 1; column <= tile->columns; ++column) {
      const size_t i = at(tile, row, column);
      residual[i] = known_f(x_of(tile, column), y_of(tile, row)) * spacing(tile) * spacing(tile);
      direction[i] = residual[i];
    }
  }

  double square = dot(tile, residual, residual);
  const double first_square = square;
  const double square_wanted = square * residual_wanted * residual_wanted;
  int iterations = 0;
  for (; square > square_wanted && iterations < 10 * tile->points; ++iterations) {
    report_progress(tile, iterations, sqrt(square / first_square));
    apply_stencil(tile, direction, product);
    const double step = square / dot(tile, direction, product);
    add_scaled(tile, u, u, step, direction);
    add_scaled(tile, residual, residual, -step, product);
    const double previous = square;
    square = dot(tile, residual, residual);
    add_scaled(tile, direction, residual, square / previous, direction);
  }
  free(residual);
  free(direction);
  free(product);
  return iterations;
}

static double largest_error(const Tile* tile, const double* u) {
  double largest = 0;
  for (int row = 1; row <= tile->rows; ++row) {
    for (int column = 1; column <= tile->columns; ++column) {
      const double error = u[at(tile, row, column)] - known_u(x_of(tile, column), y_of(tile, row));
      largest = isnan(error) ? INFINITY : fmax(largest, fabs(error));
    }
  }
  MPI_Allreduce(MPI_IN_PLACE, &largest, 1, MPI_DOUBLE, MPI_MAX, tile->grid);
  return largest;
}

// Each value's bits are weighted by an odd number that stands for its place in the whole grid.
static uint64_t checksum(const Tile* tile, const double* u) {
  uint64_t sum = 0;
  for (int row = 1; row <= tile->rows; ++row) {
    for (int column = 1; column <= tile->columns; ++column) {
      uint64_t bits = 0;
      memcpy(&bits, &u[at(tile, row, column)], sizeof bits);
      const uint64_t place =
          (uint64_t)(tile->first_row + row) * tile->points + tile->first_column + column;
      sum += bits * (place * 0x9e3779b97f4a7c15 | 1);
    }
  }
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_UINT64_T, MPI_SUM, tile->grid);
  return sum;
}

// Returns whether the answer was right.
static int solve_and_report(int points, const int shape[2], int rank) {
  Tile tile = make_tile(points, shape);
  double* u = new_field(&tile);
  const double start = MPI_Wtime();
  const int iterations = solve(&tile, u);
  const double seconds = MPI_Wtime() - start;
  const double error = largest_error(&tile, u);
  const uint64_t sum = checksum(&tile, u);
  const int right = error <= error_allowed;
  if (rank == 0) {
    char library[MPI_MAX_LIBRARY_VERSION_STRING];
    int length = 0;
    MPI_Get_library_version(library, &length);
    printf("library     %.*s\n", (int)strcspn(library, "\n"), library);
    printf("grid        %d x %d points on %d x %d ranks\n", points, points, shape[0], shape[1]);
    printf("iterations  %d in %.2f s\n", iterations, seconds);
    printf("error       %.1e (%.0e allowed)\n", error, error_allowed);
    printf("checksum    %016" PRIx64 "\n", sum);
    puts(right ? "The answer is right." : "The answer is WRONG.");
  }
  free(u);
  MPI_Type_free(&tile.column);
  MPI_Comm_free(&tile.grid);
  return right;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int size = 0;
  int shape[2] = {0, 0};
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Dims_create(size, 2, shape);

  char* rest = "";
  const long points = argc > 1 ? strtol(argv[1], &rest, 10) : default_points;
  int status = 2;
  if (argc <= 2 && !*rest && points >= shape[0] && points <= most_points) {
    status = solve_and_report((int)points, shape, rank) ? 0 : 1;
  } else if (rank == 0) {
    fprintf(stderr, "usage: poisson [POINTS_PER_SIDE], from %d to %d\n", shape[0], most_points);
  }
  MPI_Finalize();
  return status;
}
