package io.quire.router.config;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads the items under {@code physical}, such as {@code s0.orders_{00..63}}. */
final class PhysicalNames {
  private static final int MAX_PER_TABLE = 10_000;
  private static final int MAX_PER_MAP = 100_000;
  private static final int MAX_ITEM_LENGTH = 200;
  private static final Pattern RANGE = Pattern.compile("\\{([0-9]{1,9})\\.\\.([0-9]{1,9})}");

  /** As other programs write them: {@code ${0..3}}, {@code $->{0..3}}, {@code [0-3]}. */
  private static final Pattern OTHER_RANGE =
      Pattern.compile(
          "\\$+(?:->)?\\{ *([0-9]+) *\\.\\. *([0-9]+) *}|\\$?\\[ *([0-9]+) *(?:-|\\.\\.|:) *([0-9]+) *]");

  /** A physical table and the item that lists it. */
  record Listed(PhysicalTable table, SourceLocation line) {}

  private final Map<String, Database> shards;
  private int listedInMap;

  PhysicalNames(Map<String, Database> shards) {
    this.shards = shards;
  }

  List<Listed> read(ConfigValue physical) {
    List<Listed> tables = new ArrayList<>();
    for (ConfigValue item : physical.items()) {
      // Before variables are filled in, which would take ${0..3} for a malformed one.
      refuseOtherSpellings(item.written(), item.line());
      String pattern = item.text();
      refuseOtherSpellings(pattern, item.line());
      if (pattern.length() > MAX_ITEM_LENGTH) {
        throw item.refuse("The item is too long for a table's name.", "Write one name an item.");
      }
      expand(pattern, item.line(), tables);
    }
    if (tables.isEmpty()) {
      throw physical.refuse("The list is empty.", "List at least one table, as shard.table.");
    }
    return tables;
  }

  private static void refuseOtherSpellings(String pattern, SourceLocation line) {
    String right =
        OTHER_RANGE
            .matcher(pattern)
            .replaceAll(range -> range.group(1) != null ? "{$1..$2}" : "{$3..$4}");
    if (!right.equals(pattern)) {
      throw line.refuse(
          pattern + " has a range in another program's spelling.", "Write \"" + right + "\".");
    }
  }

  /** The leftmost range varies slowest, as in a stub. */
  private void expand(String pattern, SourceLocation line, List<Listed> into) {
    Matcher range = RANGE.matcher(pattern);
    if (!range.find()) {
      if (into.size() == MAX_PER_TABLE || ++listedInMap > MAX_PER_MAP) {
        throw line.refuse(
            "There are too many physical tables.",
            "List at most %d for a table and %d in all.".formatted(MAX_PER_TABLE, MAX_PER_MAP));
      }
      into.add(new Listed(resolve(pattern, line), line));
      return;
    }
    String first = range.group(1);
    String last = range.group(2);
    int from = Integer.parseInt(first);
    int to = Integer.parseInt(last);
    if (from > to) {
      throw line.refuse(
          "The range " + range.group() + " runs backwards.", "Put the smaller number first.");
    }
    int width = isPadded(first) || isPadded(last) ? Math.max(first.length(), last.length()) : 0;
    String before = pattern.substring(0, range.start());
    String after = pattern.substring(range.end());
    for (int number = from; number <= to; number++) {
      String digits = Integer.toString(number);
      String zeros = "0".repeat(Math.max(0, width - digits.length()));
      expand(before + zeros + digits + after, line, into);
    }
  }

  private static boolean isPadded(String digits) {
    return digits.length() > 1 && digits.startsWith("0");
  }

  private PhysicalTable resolve(String name, SourceLocation line) {
    if (name.chars().anyMatch(each -> "{}[]".indexOf(each) >= 0)) {
      throw line.refuse(
          "The braces or brackets in " + name + " do not hold a range.",
          "Write it as {0..3} or {00..63}.");
    }
    int dot = name.indexOf('.');
    if (dot < 0 || dot != name.lastIndexOf('.')) {
      throw line.refuse(
          "'" + name + "' is not one shard and one table.",
          "Write shard.table, as in s0.orders_0.");
    }
    String label = name.substring(0, dot);
    Database shard = shards.get(label);
    if (shard == null) {
      throw line.refuse(
          "There is no shard named " + label + ".",
          shards.isEmpty() ? "Declare it under shards." : Spelling.advice(label, shards.keySet()));
    }
    return new PhysicalTable(shard, ConfigValue.checkName(name.substring(dot + 1), line));
  }
}
