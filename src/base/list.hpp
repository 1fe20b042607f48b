// An intrusive doubly linked list. An element derives from one ListNode for each list that it can
// be in at a time, and can leave its list without knowing which one that is.
#pragma once

namespace shoal {

template <class Tag = void>
class ListNode {
 public:
  ListNode() = default;
  ListNode(const ListNode&) = delete;
  ListNode& operator=(const ListNode&) = delete;

  bool linked() const { return next_ != nullptr; }
  void unlink() {
    previous_->next_ = next_;
    next_->previous_ = previous_;
    next_ = nullptr;
  }

 private:
  template <class, class>
  friend class List;

  ListNode* next_ = nullptr;
  ListNode* previous_ = nullptr;
};

template <class T, class Tag = void>
class List {
  using Node = ListNode<Tag>;

 public:
  // Stays valid when the element that it points at is unlinked.
  class Iterator {
   public:
    explicit Iterator(Node* node) : node_(node), next_(node->next_) {}
    T& operator*() const { return static_cast<T&>(*node_); }
    Iterator& operator++() { return *this = Iterator(next_); }
    bool operator==(const Iterator& other) const { return node_ == other.node_; }

   private:
    Node* node_;
    Node* next_;
  };

  List() { head_.next_ = head_.previous_ = &head_; }

  bool empty() const { return head_.next_ == &head_; }
  T& front() const { return static_cast<T&>(*head_.next_); }
  // Null at the end.
  T* after(const T& element) const {
    Node* next = static_cast<const Node&>(element).next_;
    return next == &head_ ? nullptr : static_cast<T*>(next);
  }
  Iterator begin() { return Iterator(head_.next_); }
  Iterator end() { return Iterator(&head_); }

  void push_back(T& element) {
    Node& node = element;
    node.next_ = &head_;
    node.previous_ = head_.previous_;
    head_.previous_->next_ = &node;
    head_.previous_ = &node;
  }
  // Does nothing if the element is in a list of this kind already.
  void add_once(T& element) {
    if (!static_cast<Node&>(element).linked()) push_back(element);
  }
  // Takes the element out of whichever list of this kind it is in, if any.
  static void remove(T& element) {
    Node& node = element;
    if (node.linked()) node.unlink();
  }
  T& pop_front() {
    T& element = front();
    static_cast<Node&>(element).unlink();
    return element;
  }

 private:
  Node head_;
};

}  // namespace shoal
