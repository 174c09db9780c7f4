package io.quire.protocol.wire;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.UnpooledByteBufAllocator;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.quire.protocol.error.SqlError;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.function.Consumer;
import javax.net.ssl.KeyManagerFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Properties of the packet codec, over seeded random bytes. */
@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class CodecTest {
  private static final int PART = 0xffffff;

  private final Random random = new Random(20_240_229);

  /** One end of a connection, which notes what it is given. */
  private static final class Peer implements PacketChannel.Listener {
    final FakeSocket socket = new FakeSocket();
    final List<byte[]> packets = new ArrayList<>();
    final List<Integer> refusals = new ArrayList<>();
    final PacketChannel channel;
    Runnable onPacket = () -> {};

    Peer(int largestPayload) {
      channel = new PacketChannel(socket.socket(), largestPayload, this);
    }

    @Override
    public void packet(byte[] payload) {
      packets.add(payload);
      onPacket.run();
    }

    @Override
    public void refused(SqlError error) {
      refusals.add(error.code());
      channel.close();
    }

    @Override
    public void closed() {}
  }

  private byte[] bytes(int length) {
    byte[] bytes = new byte[length];
    random.nextBytes(bytes);
    return bytes;
  }

  /** Small lengths and the codec's own markers are far more likely than chance would make them. */
  private byte[] plausibleBytes() {
    byte[] bytes = bytes(random.nextInt(80));
    for (int i = 0; i < bytes.length; i++) {
      bytes[i] =
          random.nextInt(8) == 0
              ? bytes[i]
              : (byte) (random.nextBoolean() ? 0 : random.nextInt(-5, 14));
    }
    return bytes;
  }

  private static byte[] framed(List<byte[]> payloads) {
    Peer sender = new Peer(0);
    payloads.forEach(sender.channel::write);
    sender.channel.flush();
    return sender.socket.written.getBytes();
  }

  @Test
  void packetsArriveWholeHoweverTheStreamIsCutOrHeld() throws Exception {
    for (int round = 0; round < 200; round++) {
      List<byte[]> sent = new ArrayList<>();
      for (int i = 0; i < 12; i++) {
        sent.add(
            bytes(
                round < 3 && i == 5 ? PART - 1 + round : random.nextInt(1 << random.nextInt(19))));
      }
      Peer receiver = new Peer(PART + 1);
      if (random.nextBoolean()) {
        receiver.channel.keepLittle();
      }
      receiver.onPacket = round % 2 == 0 ? () -> {} : receiver.channel::hold;
      receiver.socket.receive(framed(sent), random);
      sent.forEach(each -> receiver.channel.release());
      assertThat(Arrays.deepEquals(receiver.packets.toArray(), sent.toArray()))
          .as("round %d", round)
          .isTrue();
    }
  }

  @Test
  void anyBytesGivePacketsWithinTheLimitAndAtMostOneRefusal() throws Exception {
    for (int round = 0; round < 5000; round++) {
      Peer receiver = new Peer(8);
      receiver.socket.receive(plausibleBytes(), random);
      assertThat(receiver.packets).allMatch(packet -> packet.length <= 8);
      assertThat(receiver.refusals).isIn(List.of(), List.of(1153));
    }
  }

  @Test
  void aPacketThatCannotBeHandledEndsTheConnectionWithAnError() throws Exception {
    Peer receiver = new Peer(8);
    receiver.onPacket =
        () -> {
          throw new OutOfMemoryError("as this test pretends");
        };
    receiver.socket.receive(framed(List.of(bytes(1), bytes(1))), random);
    receiver.channel.release();
    assertThat(receiver.packets).hasSize(1);
    assertThat(receiver.refusals).containsExactly(1037);
  }

  @Test
  void nothingFollowsAWriteThatFailed() {
    Peer sender = new Peer(8);
    sender.socket.writesFail = true;
    sender.channel.write(bytes(1));
    sender.channel.flush();
    assertThat(sender.socket.closed).isTrue();
  }

  @Test
  void anyPayloadIsReadOrCalledMalformed() {
    List<Consumer<byte[]>> readers =
        List.of(
            Ok::parse,
            ErrorPacket::parse,
            TextRow::new,
            ColumnType::of,
            payload -> ColumnDefinition.relocated(payload, new byte[1], new byte[1]),
            payload -> new BinaryRows(List.of(anyColumn(), anyColumn())).toText(payload));
    for (int round = 0; round < 200_000; round++) {
      byte[] payload = plausibleBytes();
      try {
        readers.get(round % readers.size()).accept(payload);
      } catch (SqlError error) {
        assertThat(error.code()).isEqualTo(1835);
      } catch (RuntimeException e) {
        throw new AssertionError("Round " + round + ": " + HexFormat.of().formatHex(payload), e);
      }
    }
  }

  private byte[] anyColumn() {
    byte[] definition = ColumnDefinition.number("n");
    definition[definition.length - 6] = (byte) random.nextInt(-14, 17);
    definition[definition.length - 3] = (byte) random.nextInt(32);
    return definition;
  }

  @Test
  void theSwitchToTlsLeaksNoBuffer() throws Exception {
    KeyManagerFactory keys = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
    keys.init(null, null);
    SslContext tls = SslContextBuilder.forServer(keys).build();
    UnpooledByteBufAllocator allocator = new UnpooledByteBufAllocator(false);
    byte[] request =
        framed(List.of(new PayloadWriter().fixed(4, Capability.SSL).bytes(new byte[28]).build()));
    for (int round = 0; round < 500; round++) {
      FakeSocket socket = new FakeSocket();
      socket.netty.config().setAllocator(allocator);
      TlsSwitch watcher = TlsSwitch.watch(socket.socket(), tls);
      socket.netty.pipeline().addLast(new CloseOnFailure());
      int prefix = round % 2 == 0 ? request.length : random.nextInt(6);
      byte[] stream =
          new PayloadWriter()
              .bytes(Arrays.copyOf(request, prefix))
              .bytes(round % 4 == 0 ? new byte[] {22, 3, 3, 0, 9} : new byte[0])
              .bytes(plausibleBytes())
              .build();
      for (int from = 0; from < stream.length && socket.netty.isOpen(); ) {
        int length = 1 + random.nextInt(stream.length - from);
        socket.netty.writeInbound(allocator.buffer().writeBytes(stream, from, length));
        from += length;
      }
      socket.netty.finishAndReleaseAll();
      assertThat(watcher.isOn() || prefix < request.length).isTrue();
      assertThat(allocator.metric().usedHeapMemory() + allocator.metric().usedDirectMemory())
          .as("round %d", round)
          .isZero();
    }
  }

  private static final class CloseOnFailure extends ChannelInboundHandlerAdapter {
    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
      context.close().syncUninterruptibly();
    }
  }
}
