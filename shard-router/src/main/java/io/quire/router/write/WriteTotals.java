package io.quire.router.write;

import io.quire.protocol.wire.Ok;
import java.util.Arrays;
import java.util.regex.Pattern;

/** Adds up the replies to the parts of one write. It keeps only sums, however many there are. */
public final class WriteTotals {
  private static final Pattern NUMBER = Pattern.compile("\\d+");

  private final boolean ignore;
  private long affected;
  private int warnings;

  // Of an INSERT or REPLACE.
  private long records;
  private long duplicates;
  private long insertId;
  private boolean idIsFinal;

  // Of an UPDATE: its text in the server's language, and the sums of the numbers in it.
  private String info = "Rows matched: 0  Changed: 0  Warnings: 0";
  private final long[] numbers = new long[3];

  public WriteTotals(boolean ignore) {
    this.ignore = ignore;
  }

  /** Whether the reply to an INSERT of several rows says that each became a new row. */
  static boolean insertedAll(Ok reply, int rows) {
    return reply.affectedRows() == rows && numbersOf(reply)[1] == 0;
  }

  /** How many duplicates the reply to an INSERT of several rows names. */
  static long duplicates(Ok reply) {
    return numbersOf(reply)[1];
  }

  /** How many rows an UPDATE has found, changed or not. */
  public static long matched(Ok reply) {
    return numbersOf(reply)[0];
  }

  /**
   * Adds the reply to an INSERT or REPLACE of so many rows.
   *
   * @param hasId whether the id to report is known with this reply. Until then the last one counts.
   */
  public void addInsert(Ok reply, int rows, boolean hasId) {
    // MySQL words no reply to a single row.
    boolean duplicate = ignore ? reply.affectedRows() != 1 : reply.affectedRows() > 1;
    duplicates += !reply.info().isEmpty() ? numbersOf(reply)[1] : duplicate ? 1 : 0;
    records += rows;
    affected += reply.affectedRows();
    warnings += reply.warnings();
    insertId = idIsFinal ? insertId : reply.insertId();
    idIsFinal |= hasId;
  }

  /** Adds the reply to an UPDATE or DELETE. */
  public void addChange(Ok reply) {
    long[] more = numbersOf(reply);
    Arrays.setAll(numbers, i -> numbers[i] + more[i]);
    info = reply.info().isEmpty() ? info : reply.info();
    affected += reply.affectedRows();
    warnings += reply.warnings();
  }

  /** Adds those of a statement that computed rows, and wrote none. */
  public WriteTotals addWarnings(int more) {
    warnings += more;
    numbers[2] += more;
    return this;
  }

  public Ok ofInsert(boolean ofQuery) {
    String text = "Records: " + records + "  Duplicates: " + duplicates + "  Warnings: " + warnings;
    return new Ok(affected, insertId, 0, warnings, ofQuery || records > 1 ? text : "");
  }

  Ok ofLoad(boolean replaces) {
    String text =
        "Records: %s  Deleted: %s  Skipped: %s  Warnings: %s"
            .formatted(
                records,
                replaces ? affected - records : 0,
                replaces ? 0 : records - affected,
                warnings);
    return new Ok(affected, 0, 0, warnings, text);
  }

  public Ok ofChange(boolean deletes) {
    int[] place = {0};
    return new Ok(
        affected,
        0,
        0,
        warnings,
        deletes
            ? ""
            : NUMBER.matcher(info).replaceAll(found -> Long.toString(numbers[place[0]++])));
  }

  private static long[] numbersOf(Ok reply) {
    return Arrays.copyOf(
        NUMBER
            .matcher(reply.info())
            .results()
            .mapToLong(found -> Long.parseLong(found.group()))
            .toArray(),
        3);
  }
}
