#include "mpi/attr/attributes.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace shoal::mpi {

struct Attributes::Keyval {
  int number = 0;
  ObjectKind kind{};
  CopyFunction on_copy;
  DeleteFunction on_delete;
  std::int64_t attributes = 0;
  bool freed = false;
};

namespace {

const char* plural_name(ObjectKind kind) {
  constexpr std::array names{"communicators", "datatypes", "windows"};
  return names[static_cast<int>(kind)];
}

CallbackError callback_error(const char* function, int keyval, int code) {
  return {code, text("the {} function of keyval {} returned error {}", function, keyval, code)};
}

}  // namespace

// Numbers are taken in turn, so that a stale one is refused and not mistaken for a new one.
int Attributes::create_keyval(ObjectKind kind, CopyFunction on_copy, DeleteFunction on_delete) {
  if (keyvals_.size() > last_keyval - first_keyval) {
    fail(ErrorClass::other, "there are no more keyvals");
  }
  int number = 0;
  do {
    number = next_keyval_;
    next_keyval_ = number == last_keyval ? first_keyval : number + 1;
  } while (keyvals_.contains(number));
  keyvals_.emplace(number, std::make_shared<Keyval>(
                               Keyval{number, kind, std::move(on_copy), std::move(on_delete)}));
  return number;
}

void Attributes::free_keyval(ObjectKind kind, int keyval) {
  const std::shared_ptr<Keyval> freed = find_keyval(kind, keyval);
  freed->freed = true;
  forget_if_unused(*freed);
}

void Attributes::set(ObjectKind kind, Object& owner, int keyval, void* value) {
  const std::shared_ptr<Keyval> key = find_keyval(kind, keyval);
  // Another thread may set a value while the old one is being deleted.
  while (is_deletable(owner, *key)) run_delete_function(owner, *key);
  remove(owner, *key);
  append(owner, key, value);
}

std::optional<void*> Attributes::get(ObjectKind kind, const Object& owner, int keyval) const {
  const Attribute* attribute = find(owner, *find_keyval(kind, keyval));
  return attribute ? std::optional(attribute->value) : std::nullopt;
}

void Attributes::erase(ObjectKind kind, Object& owner, int keyval) {
  const std::shared_ptr<Keyval> key = find_keyval(kind, keyval);
  if (is_deletable(owner, *key)) run_delete_function(owner, *key);
}

void Attributes::copy_all(Object& original, Object& duplicate) {
  const auto owned = owners_.find(&original);
  if (owned == owners_.end()) return;
  for (const Attribute& listed : std::vector(owned->second.list)) {
    const Keyval& key = *listed.keyval;
    const Attribute* current = find(original, key);
    if (!current || current->being_deleted || !key.on_copy) continue;
    std::optional<void*> copy;
    if (const int code = key.on_copy(original, key.number, current->value, copy); code != 0) {
      discard_all(duplicate);
      throw callback_error("copy", key.number, code);
    }
    if (copy) append(duplicate, listed.keyval, *copy);
  }
}

void Attributes::erase_all(Object& owner) {
  while (const std::shared_ptr<Keyval> key = last_deletable(owner)) {
    run_delete_function(owner, *key);
  }
}

// The program never gets a handle to `owner`, so a failing delete function cannot keep it alive.
void Attributes::discard_all(Object& owner) {
  while (const std::shared_ptr<Keyval> key = last_deletable(owner)) {
    try {
      run_delete_function(owner, *key);
    } catch (const CallbackError&) {
      remove(owner, *key);
    }
  }
}

// The attribute can still be read meanwhile, but is not deleted a second time.
void Attributes::run_delete_function(Object& owner, Keyval& keyval) {
  const Ref<Object> alive(&owner);
  Attribute* attribute = find(owner, keyval);
  attribute->being_deleted = true;
  const int code = keyval.on_delete ? keyval.on_delete(owner, keyval.number, attribute->value) : 0;
  attribute = find(owner, keyval);
  if (attribute && attribute->being_deleted) {
    attribute->being_deleted = false;
    if (code == 0) remove(owner, keyval);
  }
  if (code != 0) throw callback_error("delete", keyval.number, code);
}

std::shared_ptr<Attributes::Keyval> Attributes::find_keyval(ObjectKind kind, int number) const {
  const auto found = keyvals_.find(number);
  if (found == keyvals_.end()) {
    fail(ErrorClass::keyval, "{} is not a keyval that the program made, or it was freed", number);
  }
  if (found->second->kind != kind) {
    fail(ErrorClass::keyval, "keyval {} is for {}, not {}", number,
         plural_name(found->second->kind), plural_name(kind));
  }
  return found->second;
}

void Attributes::forget_if_unused(const Keyval& keyval) {
  if (keyval.freed && keyval.attributes == 0) keyvals_.erase(keyval.number);
}

const Attributes::Attribute* Attributes::find(const Object& owner, const Keyval& keyval) const {
  const auto owned = owners_.find(&owner);
  if (owned == owners_.end()) return nullptr;
  for (const Attribute& attribute : owned->second.list) {
    if (attribute.keyval.get() == &keyval) return &attribute;
  }
  return nullptr;
}

Attributes::Attribute* Attributes::find(const Object& owner, const Keyval& keyval) {
  return const_cast<Attribute*>(std::as_const(*this).find(owner, keyval));
}

bool Attributes::is_deletable(const Object& owner, const Keyval& keyval) const {
  const Attribute* attribute = find(owner, keyval);
  return attribute && !attribute->being_deleted;
}

std::shared_ptr<Attributes::Keyval> Attributes::last_deletable(const Object& owner) const {
  const auto owned = owners_.find(&owner);
  if (owned == owners_.end()) return nullptr;
  const std::vector<Attribute>& list = owned->second.list;
  const auto last = std::find_if(list.rbegin(), list.rend(),
                                 [](const Attribute& listed) { return !listed.being_deleted; });
  return last == list.rend() ? nullptr : last->keyval;
}

void Attributes::append(Object& owner, const std::shared_ptr<Keyval>& keyval, void* value) {
  Owned& owned = owners_[&owner];
  owned.owner = &owner;
  owned.list.push_back({keyval, value});
  ++keyval->attributes;
  // A freed keyval is forgotten for a moment if its only attribute is replaced.
  keyvals_.try_emplace(keyval->number, keyval);
}

// The caller holds a reference to the keyval.
void Attributes::remove(const Object& owner, Keyval& keyval) {
  const Attribute* attribute = find(owner, keyval);
  if (!attribute) return;
  std::vector<Attribute>& list = owners_[&owner].list;
  list.erase(list.begin() + (attribute - list.data()));
  if (list.empty()) owners_.erase(&owner);
  --keyval.attributes;
  forget_if_unused(keyval);
}

}  // namespace shoal::mpi
