package io.quire.it.rig;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.quire.protocol.wire.Capability;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.UnaryOperator;

/**
 * The network between a gateway and one server. A test can cut it, freeze it, or lead it elsewhere,
 * also at a chosen statement.
 */
public final class Relay implements AutoCloseable {
  private enum State {
    OPEN,
    FROZEN,
    CUT
  }

  private record Trap(String statement, boolean afterItRan, Runnable action) {}

  private static final int GREETING = 10;

  private final ServerSocket listener;
  private final Set<Socket> sockets = ConcurrentHashMap.newKeySet();
  private volatile MySql target;
  private volatile State state = State.OPEN;
  private volatile Trap trap;
  private volatile UnaryOperator<String> rewriting = UnaryOperator.identity();

  public Relay(MySql target) {
    this.target = target;
    try {
      listener = new ServerSocket(0, 200, InetAddress.getLoopbackAddress());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    start(this::accept);
  }

  /** The server, as reached through this relay. */
  public MySql server() {
    return new MySql(listener.getLocalPort(), target.user(), target.password());
  }

  /** Acts once, when a statement that has this text is about to be passed on. */
  public void before(String statement, Runnable action) {
    trap = new Trap(statement, false, action);
  }

  /** Acts once, when such a statement has run. Its connection ends with no reply. */
  public void after(String statement, Runnable action) {
    trap = new Trap(statement, true, action);
  }

  /** Has the server get other text, of the same length, wherever a statement has this. */
  public void rewrite(String text, String other) {
    rewriting = statement -> statement.replace(text, other);
  }

  /** Closes every connection, and each new one. */
  public void cut() {
    state = State.CUT;
    sockets.forEach(this::drop);
  }

  /** Passes nothing on and closes nothing. */
  public void freeze() {
    state = State.FROZEN;
  }

  public boolean isCut() {
    return state == State.CUT;
  }

  public void restore() {
    state = State.OPEN;
  }

  /** New connections go there, as when a name is given to another host. */
  public void leadTo(MySql other) {
    target = other;
  }

  @Override
  public void close() throws IOException {
    listener.close();
    cut();
  }

  private void accept() throws IOException {
    while (true) {
      Socket gateway = listener.accept();
      start(() -> new Link(gateway).run());
    }
  }

  private void drop(Socket socket) {
    sockets.remove(socket);
    try {
      socket.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void awaitPassage() throws IOException {
    Await.until("the relay thaws", () -> state != State.FROZEN);
    if (state == State.CUT) {
      throw new IOException("cut");
    }
  }

  private static byte[] readPacket(DataInputStream in) throws IOException {
    int header = in.readInt();
    byte[] packet =
        ByteBuffer.allocate(4 + (Integer.reverseBytes(header) & 0xffffff)).putInt(header).array();
    in.readFully(packet, 4, packet.length - 4);
    return packet;
  }

  private interface Transfer {
    void run() throws IOException;
  }

  private static Thread start(Transfer transfer) {
    Thread thread =
        new Thread(
            () -> {
              try {
                transfer.run();
              } catch (IOException closed) {
                // Every connection ends this way.
              }
            });
    thread.setDaemon(true);
    thread.start();
    return thread;
  }

  private final class Link {
    private final Socket gateway;
    private final Socket server = new Socket();
    private volatile boolean mute;

    Link(Socket gateway) {
      this.gateway = gateway;
    }

    void run() throws IOException {
      sockets.addAll(List.of(gateway, server));
      try {
        awaitPassage();
        server.connect(new InetSocketAddress(InetAddress.getLoopbackAddress(), target.port()));
        server.setTcpNoDelay(true);
        gateway.setTcpNoDelay(true);
        passCommands(start(this::passReplies));
      } finally {
        drop(gateway);
        drop(server);
      }
    }

    private void passCommands(Thread replies) throws IOException {
      DataInputStream in = new DataInputStream(gateway.getInputStream());
      OutputStream out = server.getOutputStream();
      while (true) {
        byte[] packet = readPacket(in);
        Trap sprung = trap;
        if (sprung != null && new String(packet, ISO_8859_1).contains(sprung.statement)) {
          trap = null;
          if (sprung.afterItRan) {
            mute = true;
            out.write(packet);
            server.shutdownOutput();
            Await.until("the server has run " + sprung.statement, () -> !replies.isAlive());
            sprung.action.run();
            return;
          }
          sprung.action.run();
        }
        awaitPassage();
        out.write(rewriting.apply(new String(packet, ISO_8859_1)).getBytes(ISO_8859_1));
      }
    }

    /** Without its offer of TLS, so that the packets can be read. */
    private void passGreeting() throws IOException {
      byte[] greeting = readPacket(new DataInputStream(server.getInputStream()));
      if (greeting[4] == GREETING) {
        int versionEnd = new String(greeting, ISO_8859_1).indexOf(0, 5);
        // After the connection's id and a part of the nonce, the second byte of the capabilities.
        greeting[versionEnd + 15] &= (byte) ~(Capability.SSL >> 8);
      }
      awaitPassage();
      gateway.getOutputStream().write(greeting);
    }

    private void passReplies() throws IOException {
      byte[] buffer = new byte[1 << 14];
      try {
        passGreeting();
        for (int length; (length = server.getInputStream().read(buffer)) >= 0; ) {
          if (!mute) {
            awaitPassage();
            gateway.getOutputStream().write(buffer, 0, length);
          }
        }
        awaitPassage();
      } finally {
        if (!mute) {
          drop(gateway);
        }
      }
    }
  }
}
