// Open MPI's MPI:: classes. Built with hidden symbols, it brings no virtual function to the objects
// that the library makes, so calls on those run the library's.
#include <mpi.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#define CHECK(condition) \
  if (!(condition)) std::exit(std::fprintf(stderr, "line %d\n", __LINE__))

static bool was_cartesian = false;
static int heard = 0;

static int copy_raised(const MPI::Comm& comm, int, void*, void* in, void* out, bool& flag) {
  const auto* grid = dynamic_cast<const MPI::Cartcomm*>(&comm);
  was_cartesian = grid && grid->Get_dim() == 1;
  *static_cast<char**>(out) = static_cast<char*>(in) + 1;
  flag = true;
  return MPI::SUCCESS;
}
static int query(void*, MPI::Status& status) {
  status.Set_elements(MPI::INT, 3);
  status.Set_tag(8);
  return MPI::SUCCESS;
}
static int release(void* state) { return *static_cast<int*>(state) = MPI::SUCCESS; }
static int cancel(void*, bool) { return MPI::SUCCESS; }
static void hear(MPI::Win& win, int* code, ...) { heard = *code * win.Get_group().Get_size(); }

static void messages(const MPI::Intracomm& world, const MPI::Datatype& type) {
  const int rank = world.Get_rank(), other = 1 - rank;
  int out[3] = {rank, -1, rank + 10}, in[2] = {};
  MPI::Datatype spaced = type.Create_vector(2, 1, 2);
  spaced.Commit();
  MPI::Request request = world.Irecv(in, 2, type, other, 4);
  world.Send(out, 1, spaced, other, 4);
  MPI::Status status;
  request.Wait(status);
  CHECK(in[0] == other && in[1] == other + 10 && status.Get_count(type) == 2);
  spaced.Free();

  const int ones[] = {1, 1}, places[] = {0, 4};
  const MPI::Datatype types[] = {type, type};
  world.Alltoallw(out + 1, ones, places, types, in, ones, places, types);
  CHECK(in[1] == (rank == 0 ? -1 : 11));
  world.Scan(MPI::IN_PLACE, out + 2, 1, type, MPI::SUM);
  CHECK(out[2] == (rank == 0 ? 10 : 21));
}

static void communicators(const MPI::Intracomm& world) {
  const int sizes[] = {2};
  const bool periods[] = {true};
  char letters[2], *value = nullptr;
  MPI::Cartcomm ring = world.Create_cart(1, sizes, periods, false);
  const int keyval = MPI::Comm::Create_keyval(copy_raised, MPI_COMM_NULL_DELETE_FN, nullptr);
  ring.Set_attr(keyval, letters);
  MPI::Cartcomm& copy = ring.Clone();
  CHECK(copy.Get_attr(keyval, &value) && value == letters + 1 && was_cartesian);
  copy.Free();
  delete &copy;

  MPI::Intracomm& clone = world.Clone();
  MPI::Intercomm both =
      clone.Split(world.Get_rank(), 0).Create_intercomm(0, world, 1 - world.Get_rank(), 0);
  CHECK(both.Merge(world.Get_rank() == 0).Get_rank() == 1 - world.Get_rank());
  delete &clone;
}

int main() {
  MPI::Init();
  messages(MPI::COMM_WORLD, MPI::INT);
  communicators(MPI::COMM_WORLD);

  int pending = 1;
  MPI::Status status;
  MPI::Grequest request = MPI::Grequest::Start(query, release, cancel, &pending);
  request.Complete();
  request.Wait(status);
  CHECK(!pending && status.Get_tag() == 8 && status.Get_count(MPI::INT) == 3);

  MPI::Win win = MPI::Win::Create(&pending, 4, 4, MPI::INFO_NULL, MPI::COMM_WORLD);
  win.Set_errhandler(MPI::Win::Create_errhandler(hear));
  win.Call_errhandler(3);
  win.Free();
  CHECK(heard == 6 && win == MPI::WIN_NULL);

  MPI::FILE_NULL.Set_errhandler(MPI::ERRORS_THROW_EXCEPTIONS);
  try {
    MPI::File::Open(MPI::COMM_SELF, "/no/such/file", MPI::MODE_RDONLY, MPI::INFO_NULL);
  } catch (MPI::Exception error) {
    CHECK(error.Get_error_class() == MPI::ERR_NO_SUCH_FILE);
    CHECK(std::strstr(error.Get_error_string(), "/no/such/file"));
    std::puts("right");
  }
  MPI::Finalize();
}
