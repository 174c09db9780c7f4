package io.quire.router.engine;

import io.quire.router.catalog.TableShard;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/** A node of the tree that EXPLAIN prints. */
public record ExplainNode(String text, List<ExplainNode> children) {
  private static final int LONGEST_SQL = 4000;

  /** A strategy over physical tables, whose statements only a run can tell. */
  public static ExplainNode of(String text, List<TableShard> parts) {
    return new ExplainNode(text, parts.stream().map(part -> leaf(part.toString())).toList());
  }

  /** A strategy over physical tables, with the statement for each. */
  public static ExplainNode of(String text, Scan scan, Function<TableShard, byte[]> sql) {
    Charset charset = scan.select().tokens().dialect().charset();
    return new ExplainNode(
        text,
        scan.parts().stream().map(part -> sql(part + ": ", sql.apply(part), charset)).toList());
  }

  /** A statement on one line, cut if it is long. */
  public static ExplainNode sql(String label, byte[] sql, Charset charset) {
    String text =
        new String(sql, 0, Math.min(sql.length, LONGEST_SQL), charset)
            .replaceAll("\\s+", " ")
            .strip();
    return leaf(label + text + (sql.length > LONGEST_SQL ? "..." : ""));
  }

  public static ExplainNode leaf(String text) {
    return new ExplainNode(text, List.of());
  }

  public List<String> lines() {
    List<String> lines = new ArrayList<>(List.of(text));
    children.forEach(child -> child.lines().forEach(line -> lines.add("  " + line)));
    return lines;
  }
}
