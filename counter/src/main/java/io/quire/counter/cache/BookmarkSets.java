package io.quire.counter.cache;

import io.vertx.redis.client.Command;
import io.vertx.redis.client.Request;
import io.vertx.redis.client.Response;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/**
 * How a listing's cuts lie in sorted sets, scored by the rows before them.
 *
 * <p>A set covers 16 cells of offsets and keeps one cut in each, in at most 8 pieces of 64 bytes.
 * So it cannot outgrow the compact encoding, whoever writes to it. Cells on level 0 are 64 rows
 * wide, and those of each higher level as wide as a whole set below. A look-up asks one set on each
 * level.
 */
record BookmarkSets(CacheKey subject) {
  /** Scores are doubles. Nothing is kept from here on, far below where they would be rounded. */
  static final long MOST_ROWS = 1L << 46;

  private static final int FINEST_BITS = 6;
  private static final int CELL_BITS = 4;
  private static final int PIECE_BITS = 3;
  private static final int PIECE_BYTES = CacheTiers.COMPACT_BYTES - 1;

  /** Enough for the nearest cut whole, and for some behind it in case that one is out of date. */
  private static final int PIECES_READ = 16;

  /** The finest first, up to the first set that reaches back to the start. */
  List<String> keysFor(long offset) {
    return IntStream.range(0, levels(offset)).mapToObj(level -> key(level, offset)).toList();
  }

  static Request nearest(String key, long offset) {
    return Request.cmd(Command.ZRANGE, key, offset, 0, "BYSCORE", "REV", "LIMIT", 0, PIECES_READ);
  }

  /** The sealed cuts in a reply to {@link #nearest}. Members of one score come last piece first. */
  static List<byte[]> assemble(Response members) {
    List<byte[]> cuts = new ArrayList<>();
    byte[] rest = new byte[0];
    int cell = -1;
    for (Response member : members) {
      byte[] piece = member.toBytes();
      if (piece.length > 0) {
        byte[] after = piece[0] >> PIECE_BITS == cell ? rest : new byte[0];
        cell = piece[0] >> PIECE_BITS;
        rest =
            ByteBuffer.allocate(piece.length - 1 + after.length)
                .put(piece, 1, piece.length - 1)
                .put(after)
                .array();
        if (piece[0] == cell << PIECE_BITS) {
          cuts.add(rest);
        }
      }
    }
    return cuts;
  }

  /**
   * Puts a cut into each level on which it has a cell to itself. It also goes one level higher than
   * its own look-up, for the pages that follow beyond its highest set.
   *
   * @param neighbour the rows before a cut that Redis is thought to have, or -1
   */
  void write(CacheTiers tiers, long rowsBefore, byte[] sealed, long neighbour) {
    if (sealed.length > PIECE_BYTES << PIECE_BITS) {
      return;
    }
    for (int level = 0;
        level <= levels(rowsBefore) && rowsBefore >> bits(level) != neighbour >> bits(level);
        level++) {
      String key = key(level, rowsBefore);
      long cell = rowsBefore >> bits(level);
      Request add = Request.cmd(Command.ZADD).arg(key);
      for (int from = 0; from < sealed.length; from += PIECE_BYTES) {
        int length = Math.min(PIECE_BYTES, sealed.length - from);
        // The first byte keeps equal pieces apart, and in their order.
        long mark = ((cell % (1 << CELL_BITS)) << PIECE_BITS) + from / PIECE_BYTES;
        add.arg(rowsBefore)
            .arg(
                ByteBuffer.allocate(1 + length).put((byte) mark).put(sealed, from, length).array());
      }
      tiers.write(
          key,
          Request.cmd(
              Command.ZREMRANGEBYSCORE, key, cell << bits(level), ((cell + 1) << bits(level)) - 1),
          add);
    }
  }

  private String key(int level, long offset) {
    return subject.key(level + ":" + (offset >> bits(level + 1)));
  }

  private static int levels(long offset) {
    int levels = 1;
    while (offset >> bits(levels) > 0) {
      levels++;
    }
    return levels;
  }

  private static int bits(int level) {
    return FINEST_BITS + level * CELL_BITS;
  }
}
