package io.quire.counter.store;

import io.vertx.core.buffer.Buffer;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.Collection;
import java.util.List;
import java.util.OptionalInt;
import java.util.concurrent.ThreadLocalRandom;

/**
 * How one counter's folded counts are arranged, stored as JSON. Only folding and building change
 * it.
 *
 * @param orders the signature of each ranked order. A scope's tree in order number o has the root
 *     {@code scope + o}.
 * @param countBy the columns by which rows are counted
 * @param scoped those of them that are not combined, since they have many values
 * @param partial those scoped columns of which only large values have a scope
 * @param root the scope of the whole table
 * @param nextId above the id of every node, scope and group so far
 * @param coarse whether some buckets are known to be too large, and have yet to be split
 * @param stamp a random number that each change of the folded counts replaces
 */
public record Header(
    List<String> orders,
    List<String> countBy,
    List<String> scoped,
    List<String> partial,
    long root,
    long nextId,
    boolean coarse,
    long stamp) {

  /** The family of groups that counts the whole table by its combined columns. */
  public static final int WHOLE_TABLE = 0;

  public Header(
      List<String> orders,
      List<String> countBy,
      List<String> scoped,
      List<String> partial,
      long root,
      long nextId) {
    this(orders, countBy, scoped, partial, root, nextId, false, 0);
  }

  /** That of an empty table. */
  public static Header first(List<String> orders, List<String> countBy) {
    return new Header(orders, countBy, List.of(), List.of(), 0, orders.size());
  }

  public static Header decode(byte[] stored) {
    JsonObject json = new JsonObject(Buffer.buffer(stored));
    return new Header(
        texts(json.getJsonArray("orders")),
        texts(json.getJsonArray("count_by")),
        texts(json.getJsonArray("scoped")),
        texts(json.getJsonArray("partial")),
        json.getLong("root"),
        json.getLong("next_id"),
        json.getBoolean("coarse"),
        json.getLong("stamp"));
  }

  /** The header that follows this one, with a new stamp. */
  public Header next(List<String> partial, long nextId, boolean coarse) {
    long fresh = ThreadLocalRandom.current().nextLong(1, Long.MAX_VALUE);
    return new Header(orders, countBy, scoped, partial, root, nextId, coarse, fresh);
  }

  private static List<String> texts(JsonArray array) {
    return array.stream().map(String.class::cast).toList();
  }

  public byte[] encode() {
    return new JsonObject()
        .put("orders", orders)
        .put("count_by", countBy)
        .put("scoped", scoped)
        .put("partial", partial)
        .put("root", root)
        .put("next_id", nextId)
        .put("coarse", coarse)
        .put("stamp", stamp)
        .toBuffer()
        .getBytes();
  }

  /** The family that counts by all these columns, if one does. It may be partial. */
  public OptionalInt familyFor(Collection<String> columns) {
    List<String> wide = scoped.stream().filter(columns::contains).toList();
    return wide.size() > 1 || !countBy.containsAll(columns)
        ? OptionalInt.empty()
        : OptionalInt.of(wide.isEmpty() ? WHOLE_TABLE : 1 + countBy.indexOf(wide.get(0)));
  }

  /** The scoped column of any family but {@link #WHOLE_TABLE}. */
  public String columnOf(int family) {
    return countBy.get(family - 1);
  }

  public boolean isPartial(int family) {
    return family != WHOLE_TABLE && partial.contains(columnOf(family));
  }
}
