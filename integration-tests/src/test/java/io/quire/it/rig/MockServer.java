package io.quire.it.rig;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.quire.protocol.wire.Capability;
import io.quire.protocol.wire.PayloadWriter;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.atomic.AtomicInteger;

/** A server on loopback that says what a test tells it to, and keeps all that it is sent. */
public final class MockServer implements AutoCloseable {
  public static final String PASSWORD = "mock-password";
  public static final String NONCE = "01234567890123456789";

  /** What the server does with each connection, before it listens until the client hangs up. */
  public interface Script {
    void play(Peer peer) throws IOException;
  }

  private final ServerSocket listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
  private final ByteArrayOutputStream received = new ByteArrayOutputStream();
  private final AtomicInteger accepted = new AtomicInteger();
  private final AtomicInteger ended = new AtomicInteger();

  public MockServer(Script script) throws IOException {
    Thread thread = new Thread(() -> serve(script));
    thread.setDaemon(true);
    thread.start();
  }

  public MySql account() {
    return new MySql(listener.getLocalPort(), "mock", PASSWORD);
  }

  public int connections() {
    return accepted.get();
  }

  /** Every byte that its clients sent, once all have hung up. */
  public String received() {
    Await.until("the clients hang up", () -> ended.get() > 0 && ended.get() == accepted.get());
    return received.toString(ISO_8859_1);
  }

  public static byte[] greeting(String plugin, int moreCapabilities) {
    int capabilities = Capability.BASE | Capability.CONNECT_WITH_DB | moreCapabilities;
    return new PayloadWriter()
        .fixed(1, 10)
        .terminated("8.4.2")
        .fixed(4, 1)
        .terminated(NONCE.substring(0, 8))
        .fixed(2, capabilities)
        .fixed(1, 255)
        .fixed(2, 2)
        .fixed(2, capabilities >> 16)
        .fixed(1, NONCE.length() + 1)
        .bytes(new byte[10])
        .terminated(NONCE.substring(8))
        .terminated(plugin)
        .build();
  }

  @Override
  public void close() throws IOException {
    listener.close();
  }

  private void serve(Script script) {
    while (!listener.isClosed()) {
      try (Socket socket = listener.accept()) {
        accepted.incrementAndGet();
        try {
          Peer peer = new Peer(socket);
          script.play(peer);
          peer.drain();
        } finally {
          ended.incrementAndGet();
        }
      } catch (IOException hungUp) {
        // A client may leave at any point of a script.
      }
    }
  }

  /** One client's connection. */
  public final class Peer {
    private final Socket socket;
    private int sequence;

    private Peer(Socket socket) {
      this.socket = socket;
    }

    /** Sends these packets in one write. */
    public void send(byte[]... payloads) throws IOException {
      ByteArrayOutputStream all = new ByteArrayOutputStream();
      for (byte[] payload : payloads) {
        all.write(
            new PayloadWriter()
                .fixed(3, payload.length)
                .fixed(1, sequence++)
                .bytes(payload)
                .build());
      }
      socket.getOutputStream().write(all.toByteArray());
    }

    public void awaitPacket() throws IOException {
      int length = next() | next() << 8 | next() << 16;
      sequence = next() + 1;
      for (int i = 0; i < length; i++) {
        next();
      }
    }

    /** Says no more, so that a client which waits for an answer leaves too. */
    public void fallSilent() throws IOException {
      socket.shutdownOutput();
    }

    private void drain() throws IOException {
      while (!socket.isClosed()) {
        next();
      }
    }

    private int next() throws IOException {
      int read = socket.getInputStream().read();
      if (read < 0) {
        throw new EOFException();
      }
      received.write(read);
      return read;
    }
  }
}
