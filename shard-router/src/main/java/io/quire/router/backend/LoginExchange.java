package io.quire.router.backend;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.ProtocolErrors;
import io.quire.protocol.wire.AuthPlugin;
import io.quire.protocol.wire.Capability;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.PayloadReader;
import io.quire.protocol.wire.PayloadWriter;
import io.quire.router.config.Server;
import io.quire.router.config.ServerTls;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.PublicKey;
import java.security.spec.X509EncodedKeySpec;
import java.util.Base64;
import java.util.function.Consumer;
import java.util.function.Supplier;
import javax.crypto.Cipher;
import org.jspecify.annotations.Nullable;

/** Logging in to a server, from its greeting to its OK. */
final class LoginExchange implements Exchange {
  private enum State {
    GREETING,
    VERDICT,
    PUBLIC_KEY
  }

  private static final int UTF8MB4 = 45;
  private static final byte[] SEND_PUBLIC_KEY = {2};

  private final Promise<Void> result = Promise.promise();
  private final Server server;
  private final @Nullable String database;
  private final boolean foundRows;
  private final byte[] attributes;
  private final Consumer<byte[]> send;
  private final Supplier<Future<Void>> startTls;
  private State state = State.GREETING;
  private AuthPlugin plugin = AuthPlugin.CACHING_SHA2;
  private boolean usesTls;
  private byte[] nonce = {};
  private long threadId;

  LoginExchange(
      Server server,
      @Nullable String database,
      boolean foundRows,
      byte[] attributes,
      Consumer<byte[]> send,
      Supplier<Future<Void>> startTls) {
    this.server = server;
    this.database = database;
    this.foundRows = foundRows;
    this.attributes = attributes;
    this.send = send;
    this.startTls = startTls;
  }

  long threadId() {
    return threadId;
  }

  Future<Void> result() {
    return result.future();
  }

  @Override
  public boolean accept(byte[] payload) {
    PayloadReader in = new PayloadReader(payload);
    int header = in.fixed(1);
    if (state == State.GREETING) {
      state = State.VERDICT;
      answerGreeting(in);
    } else if (header == Ok.HEADER) {
      return true;
    } else if (header == AuthPlugin.SWITCH_HEADER) {
      String name = in.terminated();
      plugin =
          AuthPlugin.named(name).orElseThrow(() -> Errors.unsupported("the login plugin " + name));
      nonce = in.bytes(AuthPlugin.NONCE_BYTES);
      send.accept(plugin.proof(server.password(), nonce));
    } else if (header != AuthPlugin.MORE_DATA_HEADER || plugin != AuthPlugin.CACHING_SHA2) {
      throw Errors.badHandshake("the server's answer is no part of " + plugin.wireName());
    } else if (state == State.PUBLIC_KEY) {
      state = State.VERDICT;
      send.accept(encryptedPassword(in.terminated()));
    } else if (in.fixed(1) != AuthPlugin.FAST_PATH_SUCCEEDED) {
      state = usesTls ? State.VERDICT : State.PUBLIC_KEY;
      send.accept(usesTls ? password() : SEND_PUBLIC_KEY);
    }
    return false;
  }

  private void answerGreeting(PayloadReader in) {
    String version = in.terminated();
    threadId = Integer.toUnsignedLong(in.fixed(4));
    PayloadWriter nonceParts = new PayloadWriter().bytes(in.bytes(8));
    int offered = in.skip(1).fixed(2) | in.skip(3).fixed(2) << 16;
    if ((offered & Capability.DEPRECATE_EOF) == 0) {
      throw Errors.unsupported("servers as old as " + version);
    }
    ServerTls.Mode mode = server.tls().mode();
    boolean offersTls = (offered & Capability.SSL) != 0;
    usesTls = mode == ServerTls.Mode.PREFERRED ? offersTls : mode != ServerTls.Mode.DISABLED;
    if (usesTls && !offersTls) {
      throw ProtocolErrors.serverLacksTls();
    }
    nonce = nonceParts.bytes(in.skip(11).bytes(12)).build();
    plugin = AuthPlugin.named(in.skip(1).terminated()).orElse(AuthPlugin.CACHING_SHA2);
    boolean describes = attributes.length > 0 && (offered & Capability.CONNECT_ATTRIBUTES) != 0;
    int capabilities =
        Capability.BASE
            | Capability.MULTI_RESULTS
            | Capability.PS_MULTI_RESULTS
            | (usesTls ? Capability.SSL : 0)
            | (foundRows ? Capability.FOUND_ROWS : 0)
            | (describes ? Capability.CONNECT_ATTRIBUTES : 0)
            | (database == null ? 0 : Capability.CONNECT_WITH_DB);
    PayloadWriter out =
        new PayloadWriter()
            .fixed(4, capabilities)
            .fixed(4, 1 << 30)
            .fixed(1, UTF8MB4)
            .bytes(new byte[23]);
    byte[] tlsRequest = out.build();
    out.terminated(server.user()).lengthEncodedBytes(plugin.proof(server.password(), nonce));
    if (database != null) {
      out.terminated(database);
    }
    out.terminated(plugin.wireName());
    byte[] answer = (describes ? out.lengthEncodedBytes(attributes) : out).build();
    if (usesTls) {
      send.accept(tlsRequest);
      startTls.get().onSuccess(ignored -> send.accept(answer));
    } else {
      send.accept(answer);
    }
  }

  private byte[] password() {
    return new PayloadWriter().terminated(server.password()).build();
  }

  private byte[] encryptedPassword(String pem) {
    try {
      byte[] encoded = Base64.getMimeDecoder().decode(pem.replaceAll("-----[A-Z ]+-----", ""));
      PublicKey key = KeyFactory.getInstance("RSA").generatePublic(new X509EncodedKeySpec(encoded));
      Cipher cipher = Cipher.getInstance("RSA/ECB/OAEPWithSHA-1AndMGF1Padding");
      cipher.init(Cipher.ENCRYPT_MODE, key);
      return cipher.doFinal(AuthPlugin.masked(password(), nonce));
    } catch (GeneralSecurityException e) {
      throw Errors.badHandshake("the server's RSA key is unusable: " + e.getMessage());
    }
  }

  @Override
  public void finish() {
    result.complete();
  }

  @Override
  public void fail(Throwable cause) {
    result.fail(cause);
  }
}
