package io.quire.router.backend;

import io.quire.router.error.Errors;
import io.quire.router.map.Server;
import io.quire.router.wire.AuthPlugin;
import io.quire.router.wire.Capability;
import io.quire.router.wire.Ok;
import io.quire.router.wire.PayloadReader;
import io.quire.router.wire.PayloadWriter;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.PublicKey;
import java.security.spec.X509EncodedKeySpec;
import java.util.Base64;
import java.util.function.Consumer;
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
  private final Consumer<byte[]> send;
  private State state = State.GREETING;
  private byte[] nonce = {};
  private long threadId;

  LoginExchange(
      Server server, @Nullable String database, boolean foundRows, Consumer<byte[]> send) {
    this.server = server;
    this.database = database;
    this.foundRows = foundRows;
    this.send = send;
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
      AuthPlugin plugin =
          AuthPlugin.named(name).orElseThrow(() -> Errors.unsupported("the login plugin " + name));
      nonce = in.bytes(AuthPlugin.NONCE_BYTES);
      send.accept(plugin.proof(server.password(), nonce));
    } else if (state == State.PUBLIC_KEY) {
      state = State.VERDICT;
      send.accept(encryptedPassword(in.terminated()));
    } else if (in.fixed(1) != AuthPlugin.FAST_PATH_SUCCEEDED) {
      state = State.PUBLIC_KEY;
      send.accept(SEND_PUBLIC_KEY);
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
    nonce = nonceParts.bytes(in.skip(11).bytes(12)).build();
    AuthPlugin plugin = AuthPlugin.named(in.skip(1).terminated()).orElse(AuthPlugin.CACHING_SHA2);
    int capabilities =
        Capability.BASE
            | (foundRows ? Capability.FOUND_ROWS : 0)
            | (database == null ? 0 : Capability.CONNECT_WITH_DB);
    PayloadWriter out =
        new PayloadWriter()
            .fixed(4, capabilities)
            .fixed(4, 1 << 30)
            .fixed(1, UTF8MB4)
            .bytes(new byte[23])
            .terminated(server.user())
            .lengthEncodedBytes(plugin.proof(server.password(), nonce));
    if (database != null) {
      out.terminated(database);
    }
    send.accept(out.terminated(plugin.wireName()).build());
  }

  private byte[] encryptedPassword(String pem) {
    try {
      byte[] encoded = Base64.getMimeDecoder().decode(pem.replaceAll("-----[A-Z ]+-----", ""));
      PublicKey key = KeyFactory.getInstance("RSA").generatePublic(new X509EncodedKeySpec(encoded));
      Cipher cipher = Cipher.getInstance("RSA/ECB/OAEPWithSHA-1AndMGF1Padding");
      cipher.init(Cipher.ENCRYPT_MODE, key);
      byte[] password = new PayloadWriter().terminated(server.password()).build();
      return cipher.doFinal(AuthPlugin.masked(password, nonce));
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
