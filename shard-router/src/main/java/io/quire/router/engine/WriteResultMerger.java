package io.quire.router.engine;

import io.quire.protocol.wire.Ok;
import java.util.List;
import java.util.regex.Pattern;

/** Adds up the replies of several physical tables to one write. */
public final class WriteResultMerger {
  private static final Pattern NUMBER = Pattern.compile("\\d+");

  private WriteResultMerger() {}

  /** For UPDATE and DELETE, whose replies all have the same form. */
  public static Ok ofChanges(List<Ok> replies) {
    int[] place = {0};
    String info =
        NUMBER
            .matcher(replies.get(0).info())
            .replaceAll(found -> Long.toString(sum(replies, place[0]++)));
    return total(replies, 0, info);
  }

  /** For INSERT and REPLACE. MySQL words no reply to a single row, so that is worked out here. */
  public static Ok ofInserts(List<Ok> replies, int rows, boolean ignore, int idStep) {
    long duplicates = 0;
    for (Ok reply : replies) {
      duplicates += duplicates(reply, ignore);
    }
    int warnings = replies.stream().mapToInt(Ok::warnings).sum();
    return total(
        replies,
        replies.get(idStep).insertId(),
        "Records: " + rows + "  Duplicates: " + duplicates + "  Warnings: " + warnings);
  }

  /** How many rows of an INSERT met a row with the same key. */
  public static long duplicates(Ok reply, boolean ignore) {
    boolean duplicate = ignore ? reply.affectedRows() != 1 : reply.affectedRows() > 1;
    return !reply.info().isEmpty() ? number(reply, 1) : duplicate ? 1 : 0;
  }

  /** Whether the reply to an INSERT of several rows says that each became a new row. */
  public static boolean insertedAll(Ok reply, int rows) {
    return reply.affectedRows() == rows && number(reply, 1) == 0;
  }

  private static Ok total(List<Ok> replies, long insertId, String info) {
    return new Ok(
        replies.stream().mapToLong(Ok::affectedRows).sum(),
        insertId,
        0,
        replies.stream().mapToInt(Ok::warnings).sum(),
        info);
  }

  private static long sum(List<Ok> replies, int place) {
    return replies.stream().mapToLong(reply -> number(reply, place)).sum();
  }

  private static long number(Ok reply, int place) {
    return NUMBER
        .matcher(reply.info())
        .results()
        .skip(place)
        .findFirst()
        .map(found -> Long.parseLong(found.group()))
        .orElse(0L);
  }
}
