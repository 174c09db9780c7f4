package io.quire.counter.rank;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * A node of a rank tree, which is stored as one row. Its entries ascend. The first starts where its
 * parent's entry does, and each ends where the next starts.
 *
 * <p>An entry is stored as unsigned LEB128 numbers and bytes: how many bytes its key shares with
 * the one before, how many follow, and those; four times the number of its combinations, plus 2 if
 * it has a child and 1 if it is untouched; any child's id; and for each combination, twice its
 * zigzag-encoded rows, plus 1 if combinations were passed over, whose number then follows.
 */
public record Node(List<Entry> entries) {
  public static final long NO_CHILD = -1;

  private static final int LONGEST_NUMBER = 10;

  /** The root of a tree into which nothing has been folded, which need not be stored. */
  public static final Node EMPTY =
      new Node(List.of(new Entry(RankKey.START, Counts.NONE, NO_CHILD, true)));

  /**
   * The rows from one boundary to the next. Without a child it is a <em>bucket</em>.
   *
   * @param untouched whether nothing has been folded into it, so that it can be divided anywhere
   */
  public record Entry(RankKey from, Counts counts, long child, boolean untouched) {
    public boolean isBucket() {
      return child == NO_CHILD;
    }
  }

  public byte[] encode() {
    int most = 0;
    for (Entry entry : entries) {
      most += entry.from.bytes().length + LONGEST_NUMBER * (4 + 2 * entry.counts.size());
    }
    ByteBuffer out = ByteBuffer.allocate(most);
    byte[] previous = RankKey.START.bytes();
    for (Entry entry : entries) {
      byte[] key = entry.from.bytes();
      int differs = Arrays.mismatch(previous, key);
      int shared = differs < 0 ? key.length : differs;
      write(out, shared);
      write(out, key.length - shared);
      out.put(key, shared, key.length - shared);
      previous = key;
      Counts counts = entry.counts;
      write(out, 4L * counts.size() + (entry.isBucket() ? 0 : 2) + (entry.untouched ? 1 : 0));
      if (!entry.isBucket()) {
        write(out, entry.child);
      }
      for (int i = 0; i < counts.size(); i++) {
        int passed = counts.combination(i) - (i == 0 ? 0 : counts.combination(i - 1) + 1);
        long zigzag = (counts.rows(i) << 1) ^ (counts.rows(i) >> 63);
        write(out, 2 * zigzag + Math.min(1, passed));
        if (passed > 0) {
          write(out, passed);
        }
      }
    }
    return Arrays.copyOf(out.array(), out.position());
  }

  public static Node decode(byte[] stored) {
    ByteBuffer in = ByteBuffer.wrap(stored);
    List<Entry> entries = new ArrayList<>();
    byte[] key = RankKey.START.bytes();
    while (in.hasRemaining()) {
      int shared = (int) read(in);
      int own = (int) read(in);
      key = Arrays.copyOf(key, shared + own);
      in.get(key, shared, own);
      long flags = read(in);
      long child = (flags & 2) == 0 ? NO_CHILD : read(in);
      long[] pairs = new long[2 * (int) (flags / 4)];
      for (int i = 0; i < pairs.length; i += 2) {
        long number = read(in);
        long zigzag = number >>> 1;
        pairs[i] = (i == 0 ? 0 : pairs[i - 2] + 1) + ((number & 1) == 0 ? 0 : read(in));
        pairs[i + 1] = (zigzag >>> 1) ^ -(zigzag & 1);
      }
      entries.add(new Entry(new RankKey(key), new Counts(pairs), child, (flags & 1) != 0));
    }
    return new Node(entries);
  }

  private static void write(ByteBuffer out, long number) {
    long rest = number;
    while ((rest & ~0x7fL) != 0) {
      out.put((byte) (rest | 0x80));
      rest >>>= 7;
    }
    out.put((byte) rest);
  }

  private static long read(ByteBuffer in) {
    long number = 0;
    for (int shift = 0; ; shift += 7) {
      byte next = in.get();
      number |= (next & 0x7fL) << shift;
      if (next >= 0) {
        return number;
      }
    }
  }
}
