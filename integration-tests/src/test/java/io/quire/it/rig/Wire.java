package io.quire.it.rig;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.protocol.wire.AuthPlugin;
import io.quire.protocol.wire.Capability;
import io.quire.protocol.wire.CommandCode;
import io.quire.protocol.wire.PayloadReader;
import io.quire.protocol.wire.PayloadWriter;
import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.Socket;
import java.net.SocketException;
import java.util.Arrays;
import java.util.List;

/** A client that speaks the protocol packet by packet, for what no driver sends or shows. */
public final class Wire implements AutoCloseable {
  public static final int USUAL =
      Capability.BASE | Capability.CONNECT_WITH_DB | Capability.MULTI_RESULTS;
  public static final int WITH_EOF = USUAL & ~Capability.DEPRECATE_EOF;

  private static final int LARGEST_PART = 0xffffff;
  private static final int UTF8MB4_0900 = 255;

  private final MySql account;
  private final byte[] greeting;
  private Socket socket;
  private InputStream input;
  private int sequence;
  private int capabilities;

  /** Connects and reads the greeting, or the error in its place. */
  public Wire(MySql account) throws IOException {
    this.account = account;
    use(new Socket(InetAddress.getLoopbackAddress(), account.port()));
    greeting = read();
  }

  /** Connects and logs in. A MySQL server must have seen the account's password before. */
  public static Wire to(MySql account, String database, int capabilities) throws IOException {
    Wire wire = new Wire(account);
    assertThat(wire.logIn(database, capabilities, AuthPlugin.CACHING_SHA2.wireName()))
        .startsWith("ok");
    return wire;
  }

  public byte[] greeting() {
    return greeting;
  }

  public Socket socket() {
    return socket;
  }

  /** Goes on over another socket, such as one that adds TLS. */
  public void use(Socket next) throws IOException {
    socket = next;
    socket.setTcpNoDelay(true);
    socket.setSoTimeout((int) Await.PATIENCE.toMillis());
    input = new BufferedInputStream(next.getInputStream());
  }

  public long id() {
    PayloadReader in = new PayloadReader(greeting);
    in.terminated();
    return in.wide(4);
  }

  public boolean asks(int capability) {
    return (capabilities & capability) != 0;
  }

  /** The start of a login, which alone is the request for TLS. */
  public static PayloadWriter loginHead(int capabilities) {
    return new PayloadWriter()
        .fixed(4, capabilities)
        .fixed(4, 1 << 30)
        .fixed(1, UTF8MB4_0900)
        .bytes(new byte[23]);
  }

  /** Gives the verdict, as {@link Replies#ending} writes it. */
  public String logIn(String database, int wanted, String plugin) throws IOException {
    capabilities = wanted;
    PayloadReader in = new PayloadReader(greeting);
    in.terminated();
    byte[] nonce =
        new PayloadWriter().bytes(in.skip(4).bytes(8)).bytes(in.skip(19).bytes(12)).build();
    byte[] proof =
        AuthPlugin.named(plugin)
            .map(known -> known.proof(account.password(), nonce))
            .orElse(new byte[0]);
    write(
        loginHead(wanted)
            .terminated(account.user())
            .lengthEncodedBytes(proof)
            .terminated(database)
            .terminated(plugin)
            .build());
    return verdict(account.password());
  }

  public String changeUser(String user, String password, String database) throws IOException {
    send(
        CommandCode.CHANGE_USER,
        new PayloadWriter()
            .terminated(user)
            .fixed(1, 0)
            .terminated(database)
            .fixed(2, UTF8MB4_0900)
            .terminated(AuthPlugin.NATIVE.wireName())
            .build());
    return verdict(password);
  }

  private String verdict(String password) throws IOException {
    while (true) {
      byte[] packet = read();
      PayloadReader in = new PayloadReader(packet);
      int header = in.fixed(1);
      if (header == AuthPlugin.SWITCH_HEADER) {
        AuthPlugin plugin = AuthPlugin.named(in.terminated()).orElseThrow();
        write(plugin.proof(password, in.bytes(AuthPlugin.NONCE_BYTES)));
      } else if (header != AuthPlugin.MORE_DATA_HEADER) {
        return Replies.ending(packet);
      }
    }
  }

  /** Sends a command and leaves its reply unread. */
  public Wire send(int command, byte[] body) throws IOException {
    sequence = 0;
    write(new PayloadWriter().fixed(1, command).bytes(body).build());
    return this;
  }

  public Wire sendQuery(String sql) throws IOException {
    byte[] noAttributes = asks(Capability.QUERY_ATTRIBUTES) ? new byte[] {0, 1} : new byte[0];
    return send(
        CommandCode.QUERY,
        new PayloadWriter().bytes(noAttributes).bytes(sql.getBytes(UTF_8)).build());
  }

  public List<String> query(String sql) throws IOException {
    return sendQuery(sql).replies().results();
  }

  public Replies replies() {
    return new Replies(this);
  }

  /** Sends a command whose body is a statement's id, and perhaps more. */
  public Wire send(int command, int statement, byte... more) throws IOException {
    return send(command, new PayloadWriter().fixed(4, statement).bytes(more).build());
  }

  public Replies.Prepared prepare(String sql) throws IOException {
    return send(CommandCode.STMT_PREPARE, sql.getBytes(UTF_8)).replies().prepared();
  }

  public List<String> execute(int statement, Parameter... parameters) throws IOException {
    return send(CommandCode.STMT_EXECUTE, statement, Parameter.encode(0, true, parameters))
        .replies()
        .results();
  }

  public List<String> openCursor(int statement, Parameter... parameters) throws IOException {
    return send(CommandCode.STMT_EXECUTE, statement, Parameter.encode(1, true, parameters))
        .replies()
        .cursor();
  }

  public List<String> fetch(int statement, int rows) throws IOException {
    return send(CommandCode.STMT_FETCH, statement, new PayloadWriter().fixed(4, rows).build())
        .replies()
        .rows();
  }

  public void sendLongData(int statement, int parameter, byte[] part) throws IOException {
    send(
        CommandCode.STMT_SEND_LONG_DATA,
        statement,
        new PayloadWriter().fixed(2, parameter).bytes(part).build());
  }

  /** The bytes of the exchange's next packet, for the caller to send. */
  public byte[] frame(byte[] payload) {
    PayloadWriter out = new PayloadWriter();
    for (int from = 0; from <= payload.length; from += LARGEST_PART) {
      int length = Math.min(LARGEST_PART, payload.length - from);
      out.fixed(3, length)
          .fixed(1, sequence++)
          .bytes(Arrays.copyOfRange(payload, from, from + length));
    }
    return out.build();
  }

  public void write(byte[] payload) throws IOException {
    socket.getOutputStream().write(frame(payload));
  }

  public byte[] read() throws IOException {
    PayloadWriter payload = new PayloadWriter();
    int length;
    do {
      byte[] header = input.readNBytes(4);
      if (header.length < 4) {
        throw new EOFException("The peer has closed the connection");
      }
      length = new PayloadReader(header).fixed(3);
      sequence = header[3] + 1;
      payload.bytes(input.readNBytes(length));
    } while (length == LARGEST_PART);
    return payload.build();
  }

  /** Reads all that is left, up to the peer's closing of the connection. */
  public byte[] readToEnd() throws IOException {
    ByteArrayOutputStream rest = new ByteArrayOutputStream();
    try {
      input.transferTo(rest);
      return rest.toByteArray();
    } catch (SocketException reset) {
      return rest.toByteArray();
    }
  }

  @Override
  public void close() throws IOException {
    socket.close();
  }
}
