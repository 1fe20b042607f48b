// image_driver PROGRAM [ARGUMENT...]: runs a program that uses hop.hpp, and plays the daemons for
// it. Its exit status is that of the program's last process.
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <thread>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/fd.hpp"
#include "image/offer.hpp"
#include "image/parked.hpp"
#include "image/tether.hpp"
#include "requests.hpp"

namespace shoal::rig {
namespace {

using image::Word;

pid_t spawn(std::vector<std::string> words, int stream = -1, int tether = -1) {
  std::vector<char*> pointers(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
  const pid_t child = ::fork();
  if (child < 0) fail_with_errno("cannot fork");
  if (child > 0) return child;
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (stream >= 0) {
    tether = ::fcntl(tether, F_DUPFD, 5);
    ::dup2(::fcntl(stream, F_DUPFD, 5), image::restorer_stream_descriptor);
    ::dup2(tether, image::restorer_tether_descriptor);
  }
  ::close_range(stream >= 0 ? 5 : 3, ~0U, 0);
  ::execvp(pointers[0], pointers.data());
  ::_exit(127);
}

int reap(pid_t child) {
  int status = 0;
  ::waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

std::pair<Fd, Fd> socket_pair() {
  int ends[2];
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    fail_with_errno("socketpair");
  return {Fd(ends[0]), Fd(ends[1])};
}

void say(const Fd& tether, Word word) {
  const image::TetherMessage message{word};
  image::send_all(tether.get(), &message, sizeof message);
}

// It is ended unless it is kept.
struct NewProcess {
  NewProcess(const std::vector<std::string>& paths, Fd stream, int uptime_shift = 0) {
    std::vector<std::string> words = paths;
    words.insert(words.begin(), RESTORER);
    if (uptime_shift != 0) {
      words.insert(words.begin(),
                   {"unshare", "--map-current-user", "--time", text("--monotonic={}", uptime_shift),
                    text("--boottime={}", 2 * uptime_shift)});
    }
    auto [ours, theirs] = socket_pair();
    pid = spawn(words, stream.get(), theirs.get());
    tether = std::move(ours);
  }
  NewProcess(const NewProcess&) = delete;
  ~NewProcess() {
    if (pid != 0 && ::kill(pid, SIGKILL) == 0) reap(pid);
  }

  pid_t pid = 0;
  Fd tether;
};

class Driver {
 public:
  Driver(const std::string& folder, const std::vector<std::string>& command)
      : image_path_(folder + "/image"),
        listener_(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    const sockaddr_un address = address_in(folder);
    if (::bind(listener_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
        ::listen(listener_.get(), 8) != 0) {
      fail_with_errno("cannot listen");
    }
    process_ = spawn(command);
  }

  int run() {
    while (Fd connection = next_connection()) {
      if (!image::receive_all(connection.get(), &request_, sizeof request_)) continue;
      if (request_.kind != Request::Kind::report) report_ = {};
      if (request_.kind == Request::Kind::move || request_.kind == Request::Kind::checkpoint) {
        save(connection, next_connection());
      } else if (request_.kind != Request::Kind::report) {
        restart();
      }
      if (request_.kind == Request::Kind::report || request_.kind == Request::Kind::try_restart) {
        image::send_all(connection.get(), &report_, sizeof report_);
      }
    }
    const int status = reap(process_);
    if (status > 1) warn(text("the program ended with status {}", status));
    return status;
  }

 private:
  // None once the process has ended.
  Fd next_connection() const {
    const Fd process(static_cast<int>(::syscall(SYS_pidfd_open, process_, 0)));
    pollfd events[] = {{listener_.get(), POLLIN, 0}, {process.get(), POLLIN, 0}};
    ::poll(events, 2, -1);
    return Fd(events[0].revents ? ::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC) : -1);
  }

  // False if the process fails or hangs up. The old one returns its own failures.
  bool expect(const Fd& tether, Word word, bool is_new = false) {
    for (image::TetherMessage message;
         image::receive_all(tether.get(), &message, sizeof message);) {
      std::string words(message.text_bytes, '\0');
      image::receive_all(tether.get(), words.data(), words.size());
      if (message.word == Word::parked) report_.live_bytes = message.image_bytes;
      if (message.word == Word::copied) report_.image_bytes = message.image_bytes;
      if (message.word == Word::remark) append(report_.remarks, words + '\n');
      if (message.word == Word::failed && is_new) append(report_.failures, words);
      if (message.word != Word::progress && message.word != Word::remark)
        return message.word == word;
    }
    if (is_new) append(report_.failures, "ended without a word\n");
    return false;
  }

  bool answer_offer(const Fd& stream, std::vector<std::string>& paths) const {
    image::Offer offer;
    try {
      offer = image::read_offer(stream.get());
    } catch (const Error&) {
      return false;  // the process has found an obstacle
    }
    if (const auto unmet = image::unmet_needs(offer, "target"); !unmet.empty()) {
      image::refuse_offer(stream.get(), unmet);
      return false;
    }
    std::vector<bool> held;
    for (const image::MappedFile& file : offer.files) {
      const bool lacks =
          request_.lacks[0] && file.path.find(request_.lacks.data()) != file.path.npos;
      held.push_back(!lacks && image::has_contents(file.path, file));
      paths.push_back(held.back() ? file.path : "");
    }
    image::accept_offer(stream.get(), held);
    return true;
  }

  void run_meanwhile() const {
    if (request_.meanwhile[0] && reap(spawn({"sh", "-c", request_.meanwhile.data()})) != 0) {
      fail(ErrorClass::other, "`{}` failed", request_.meanwhile.data());
    }
  }

  void save(const Fd& tether, Fd stream) {
    std::vector<std::string> paths;
    if (!answer_offer(stream, paths)) return;
    if (request_.kind == Request::Kind::checkpoint) {
      checkpoint_paths_ = paths;
      return write_checkpoint(tether, stream);
    }
    NewProcess next(paths, std::move(stream), request_.uptime_shift);
    if (!expect(tether, Word::parked)) return;
    const Instant parked = Clock::now();
    say(tether, Word::copy);
    const bool copied = expect(tether, Word::copied);
    if (!copied) ::shutdown(next.tether.get(), SHUT_RD);  // it may wait for more
    const bool ready = expect(next.tether, Word::ready, copied || has_words(next.tether));
    run_meanwhile();
    if (!copied || !ready || request_.taken_back) return say(tether, Word::resume);
    say(tether, Word::leave);
    expect(tether, Word::go);  // until it hangs up
    say(next.tether, Word::go);
    report_.stopped_us = (Clock::now() - parked) / std::chrono::microseconds(1);
    reap(std::exchange(process_, std::exchange(next.pid, 0)));
  }

  static bool has_words(const Fd& tether) {
    char first = 0;
    return ::recv(tether.get(), &first, 1, MSG_PEEK | MSG_DONTWAIT) == 1;
  }

  void write_checkpoint(const Fd& tether, const Fd& stream) {
    if (!expect(tether, Word::parked)) return;
    std::thread writer([&] {
      std::ofstream file(image_path_, std::ios::binary);
      std::vector<char> bytes(1 << 18);
      for (ssize_t got = 0; (got = ::read(stream.get(), bytes.data(), bytes.size())) > 0;) {
        file.write(bytes.data(), got);
      }
    });
    say(tether, Word::copy);
    expect(tether, Word::copied);
    ::shutdown(stream.get(), SHUT_RD);
    writer.join();
    run_meanwhile();
    say(tether, Word::resume);
  }

  void restart() {
    const bool in_earnest = request_.kind == Request::Kind::restart;
    if (in_earnest) reap(process_);
    auto [ours, theirs] = socket_pair();
    NewProcess next(checkpoint_paths_, std::move(theirs));
    std::ifstream file(image_path_, std::ios::binary);
    std::vector<char> bytes(1 << 18);
    while (const auto got = file.rdbuf()->sgetn(bytes.data(), std::ssize(bytes))) {
      if (!image::send_all(ours.get(), bytes.data(), got)) break;
    }
    ours.reset();
    const bool ready = expect(next.tether, Word::ready, true);
    if (!in_earnest) return;
    if (ready) say(next.tether, Word::rewind);
    if (!ready || !expect(next.tether, Word::rewound, true)) {
      fail(ErrorClass::other, "the restarted process {}", report_.failures.data());
    }
    say(next.tether, Word::go);
    process_ = std::exchange(next.pid, 0);
  }

  std::string image_path_;
  Fd listener_;
  pid_t process_ = 0;
  Request request_;
  Report report_;
  std::vector<std::string> checkpoint_paths_;
};

}  // namespace
}  // namespace shoal::rig

int main(int count, char** words) {
  std::string folder = std::filesystem::temp_directory_path() / "shoal-image-XXXXXX";
  if (count < 2 || !::mkdtemp(folder.data())) return 2;
  int status = 2;
  try {
    std::filesystem::create_directory(folder + "/scratch");
    ::setenv(shoal::rig::folder_variable, folder.c_str(), 1);
    status = shoal::rig::Driver(folder, {words + 1, words + count}).run();
  } catch (const std::exception& error) {
    shoal::warn(error.what());
  }
  std::error_code ignored;
  std::filesystem::remove_all(folder, ignored);
  return status;
}
