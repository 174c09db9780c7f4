package io.quire.control.discovery;

import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One entry of the map that is being written.
 *
 * @param proof null for a union
 * @param leftOut whether it is written as a comment only
 */
record Entry(
    String name,
    Family family,
    Fit.@Nullable Proof proof,
    List<String> pageKey,
    List<String> comments,
    boolean leftOut) {
  List<FamilyMember> order() {
    return proof == null ? family.orders().get(0) : proof.order();
  }

  Entry asUnion(String why) {
    return new Entry(name, family, null, pageKey, with(why), leftOut);
  }

  Entry omitted(String why) {
    return new Entry(name, family, proof, pageKey, with(why), /* leftOut= */ true);
  }

  Entry noting(String comment) {
    return new Entry(name, family, proof, pageKey, with(comment), leftOut);
  }

  private List<String> with(String comment) {
    return Stream.concat(comments.stream(), Stream.of(comment)).toList();
  }
}
