package io.quire.protocol.sql;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * What has been worked out for all statements of one {@link QueryFingerprint}, under one catalog.
 * None of it may depend on the values in the slots, nor on a session unless its key does. Any
 * thread may use it.
 */
public final class Memo {
  private static final int BYTES_OF_AN_ENTRY = 256;

  /** A value that may be large, or grow with the number of tables. */
  public interface Sized {
    long bytes();
  }

  private final Object catalog;
  private final LongConsumer growth;
  private final Map<Object, Object> values = new ConcurrentHashMap<>();

  /**
   * @param growth is told about how many bytes each new value takes
   */
  public Memo(Object catalog, LongConsumer growth) {
    this.catalog = catalog;
    this.growth = growth;
  }

  /** That of a client's own text. Null unless the plan cache knows it under this catalog. */
  public static @Nullable Memo of(Tokens text, Object catalog) {
    Memo memo = text.memo();
    return memo != null && memo.catalog.equals(catalog) ? memo : null;
  }

  /** The result of some work on a text, which is kept if that has a memo and the work succeeds. */
  public static <T> T get(
      Tokens text, Object catalog, Object key, Class<T> type, Supplier<T> work) {
    Memo memo = of(text, catalog);
    T value = memo == null ? null : memo.find(key, type);
    if (value == null) {
      value = work.get();
      if (memo != null) {
        memo.keep(key, value);
      }
    }
    return value;
  }

  public <T> @Nullable T find(Object key, Class<T> type) {
    return type.cast(values.get(key));
  }

  public void keep(Object key, Object value) {
    if (values.put(key, value) == null) {
      growth.accept(BYTES_OF_AN_ENTRY + (value instanceof Sized sized ? sized.bytes() : 0));
    }
  }
}
