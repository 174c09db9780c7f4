package io.quire.counter.cache;

import io.quire.protocol.wire.PayloadReader;
import io.quire.protocol.wire.PayloadWriter;
import java.util.Arrays;
import java.util.stream.LongStream;

/** Counts and times as the content of an entry. */
final class Numbers {
  private Numbers() {}

  static byte[] pack(long... numbers) {
    PayloadWriter out = new PayloadWriter();
    Arrays.stream(numbers).forEach(out::lengthEncoded);
    return out.build();
  }

  static long[] unpack(byte[] content) {
    LongStream.Builder numbers = LongStream.builder();
    for (PayloadReader in = new PayloadReader(content); in.hasMore(); ) {
      numbers.add(in.lengthEncoded());
    }
    return numbers.build().toArray();
  }
}
