#include "process.hpp"

#include <csignal>

namespace shoal::sim {
namespace {

using image::Word;

const Rank::Failures broken_stream{"lost its stream"};

void close_as_saver(Descriptors descriptors) {
  if (!descriptors.stream) return;
  descriptors.stream->up.shut();
  descriptors.tether->up.shut();
}

}  // namespace

Process::Process(World& world, std::uint32_t index)
    : link(world.post), world_(world), rank_(index) {}

void Process::run_program() {
  whole_ = true;
  link.down.read_with([this](std::optional<Letter> letter) {
    if (letter && !gone_) read_link(std::move(*letter));
  });
}

void Process::read_link(Letter letter) {
  const auto* const step = std::get_if<control::Step>(&letter.message);
  if (const auto* admission = std::get_if<control::Admitted>(&letter.message)) {
    require(!world_.ranks[rank_], "rank {} has two processes that may run", rank_);
    const Charge charge(world_.account(&Meter::ranks));
    world_.ranks[rank_] = std::make_unique<Rank>(world_, *this, *admission, inheritance_);
  } else if (step && step->kind() == control::step::Kind::feed) {
    inheritance_.add(std::get<control::step::Feed>(step->what).piece);
    control::StepDone done{step->operation, step->kind()};
    if (world_.mishap("feeds failed")) done.failures = {"has no memory"};
    link.up.send(done);
  } else if (const auto* arrival = std::get_if<control::Arrived>(&letter.message)) {
    memory().arrive(*arrival);
  } else {
    if (letter.descriptors.stream) {
      given_[step->operation] = letter.descriptors;
    }
    memory().tell(std::move(letter.message));
  }
}

// The memory of a parked rank may live on in an image.
void Process::end(int signal) {
  if (std::exchange(gone_, true)) return;
  signal_ = signal;
  link.up.shut();
  for (const auto& [operation, descriptors] : given_) close_as_saver(descriptors);
  if (open_.stream) open_.stream->down.shut();
  close_as_saver(open_);
  if (control::is_candidate(rank_) || !world_.ranks[rank_] || memory().process() != this) return;
  memory().set_process(nullptr);
  if (!memory().is_parked()) world_.ranks[rank_].reset();
}

void Process::later(Post::Event event) {
  world_.post.soon([this, event = std::move(event)] {
    if (!gone_) event();
  });
}

void Process::await_word(const std::function<void(Word)>& then) {
  open_.tether->down.read_with([this, then, tether = open_.tether](std::optional<Word> word) {
    tether->down.read_with({});
    if (!word) end(SIGKILL);
    if (!gone_) then(*word);
  });
}

// The saver.

void Process::start_survey() {
  later([this] {
    memory().image_done(world_.mishap("obstacles") ? Rank::Failures{"has an obstacle"}
                                                   : Rank::Failures{});
  });
}

void Process::start_offer(control::OperationId operation) {
  open_ = given_.at(operation);
  later([this] {
    if (world_.mishap("obstacles")) return memory().image_done({"has an obstacle"});
    if (!open_.stream->up.send({Piece::Kind::offer})) return memory().image_done(broken_stream);
    open_.stream->down.read_with([this, stream = open_.stream](std::optional<bool> accepted) {
      stream->down.read_with({});
      if (gone_) return;
      memory().image_done(!accepted   ? broken_stream
                          : *accepted ? Rank::Failures{}
                                      : Rank::Failures{"is refused"});
    });
  });
}

void Process::start_copy() {
  later([this] {
    if (world_.mishap("live copies failed") || !open_.stream->up.send({Piece::Kind::memory})) {
      return memory().image_done(broken_stream);
    }
    open_.tether->up.send(Word::progress);
    if (world_.chance.one_in(2)) return start_copy();
    memory().image_done({});
  });
}

void Process::stop_and_copy() {
  later([this] {
    if (world_.mishap("parkings failed")) return memory().unpark({"has a thread that runs on"});
    open_.tether->up.send(Word::parked);
    await_word([this](Word word) {
      if (word == Word::resume) return memory().unpark({});
      require(word == Word::copy, "rank {} got a wrong word when it was parked", rank_);
      later([this] { copy_the_rest(); });
    });
  });
}

void Process::copy_the_rest() {
  const bool sent = !world_.mishap("last copies failed") &&
                    open_.stream->up.send({Piece::Kind::last, memory().moment()});
  later([this, sent] {
    open_.tether->up.send(sent ? Word::copied : Word::failed);
    await_verdict(sent ? Rank::Failures{} : broken_stream);
  });
}

void Process::await_verdict(const Rank::Failures& failures) {
  await_word([this, failures](Word word) {
    if (word == Word::resume) return memory().unpark(failures);
    require(word == Word::leave && failures.empty(), "rank {} got a wrong verdict", rank_);
    end(0);
  });
}

void Process::drop_image(control::OperationId operation) {
  if (const auto given = given_.extract(operation)) close_as_saver(given.mapped());
  open_ = {};
}

// The restorer.

void Process::rebuild(Descriptors descriptors) {
  open_ = descriptors;
  open_.stream->up.read_with([this, stream = open_.stream](std::optional<Piece> piece) {
    if (gone_ || (piece && piece->kind != Piece::Kind::last)) return;
    stream->up.read_with({});
    if (world_.mishap("restorers crashed")) return end(SIGSEGV);
    if (!piece || world_.mishap("restorers failed")) {
      open_.tether->up.send(Word::failed);
      return end(0);
    }
    whole_ = true;
    open_.tether->up.send(Word::ready);
    await_go(piece->moment);
  });
}

void Process::await_go(std::uint64_t moment) {
  await_word([this, moment](Word word) {
    require(world_.ranks[rank_] && memory().moment() == moment,
            "rank {} has run on since its image was taken", rank_);
    require(!memory().process(), "rank {} has two processes that may run", rank_);
    if (word == Word::rewind) {
      open_.tether->up.send(Word::rewound);
      return await_go(moment);
    }
    require(word == Word::go, "the new process of rank {} got a wrong word", rank_);
    open_ = {};
    memory().set_process(this);
    run_program();
  });
}

}  // namespace shoal::sim
