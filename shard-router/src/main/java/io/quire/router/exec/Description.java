package io.quire.router.exec;

import io.quire.router.catalog.Part;
import java.util.ArrayList;
import java.util.List;

/** A node of the tree that EXPLAIN prints. */
public record Description(String text, List<Description> children) {
  /** A strategy over physical tables. */
  public static Description of(String text, List<Part> parts) {
    return new Description(text, parts.stream().map(part -> leaf(part.toString())).toList());
  }

  public static Description leaf(String text) {
    return new Description(text, List.of());
  }

  public List<String> lines() {
    List<String> lines = new ArrayList<>(List.of(text));
    children.forEach(child -> child.lines().forEach(line -> lines.add("  " + line)));
    return lines;
  }
}
