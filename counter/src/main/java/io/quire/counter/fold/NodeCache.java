package io.quire.counter.fold;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;

/** The nodes that this gateway has lately folded into, of all counters. */
final class NodeCache {
  private static final int MOST_BYTES = 16 << 20;
  private static final int BYTES_PER_ENTRY = 128;

  private record Key(long section, long id) {}

  private final AtomicLong sections = new AtomicLong();
  private final Cache<Key, byte[]> nodes =
      Caffeine.newBuilder()
          .executor(Runnable::run)
          .maximumWeight(MOST_BYTES)
          .<Key, byte[]>weigher((key, node) -> BYTES_PER_ENTRY + node.length)
          .build();

  /** An empty one. It holds good for as long as nobody else changes that counter's header. */
  Section section() {
    return new Section(sections.incrementAndGet());
  }

  final class Section {
    private final long number;

    private Section(long number) {
      this.number = number;
    }

    Map<Long, byte[]> get(List<Long> ids, Function<List<Long>, Map<Long, byte[]>> read) {
      Map<Long, byte[]> found = new HashMap<>();
      List<Long> missing = new ArrayList<>();
      for (long id : ids) {
        byte[] node = nodes.getIfPresent(new Key(number, id));
        if (node == null) {
          missing.add(id);
        } else {
          found.put(id, node);
        }
      }
      if (!missing.isEmpty()) {
        found.putAll(read.apply(missing));
      }
      return found;
    }

    /** After these edits have been committed. */
    void keep(Nodes edited) {
      edited.changed().forEach((id, node) -> nodes.put(new Key(number, id), node));
      edited.removed().forEach(id -> nodes.invalidate(new Key(number, id)));
    }
  }
}
