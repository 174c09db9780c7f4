package io.quire.gateway.cluster;

import com.hazelcast.config.Config;
import com.hazelcast.core.HazelcastInstance;
import com.hazelcast.instance.EndpointQualifier;
import com.hazelcast.instance.impl.DefaultNodeContext;
import com.hazelcast.instance.impl.DefaultNodeExtension;
import com.hazelcast.instance.impl.HazelcastInstanceFactory;
import com.hazelcast.instance.impl.Node;
import com.hazelcast.instance.impl.NodeExtension;
import com.hazelcast.nio.MemberSocketInterceptor;
import io.quire.protocol.wire.Signer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.Properties;
import java.util.concurrent.TimeUnit;

/**
 * Has both ends of each cluster connection prove that they know the secret in home, before
 * Hazelcast reads a byte of it. A secret cluster name would not do: members tell it to strangers.
 */
final class Admission implements MemberSocketInterceptor {
  private static final int NONCE_BYTES = 16;
  private static final int PATIENCE_MILLIS = 2_000;

  private final Signer signer;
  private final SecureRandom random = new SecureRandom();

  private Admission(Signer signer) {
    this.signer = signer;
  }

  /** Starts a member. Blocks until it has joined the others, or has found none. */
  static HazelcastInstance start(Config config, MessageCipher messageCipher) {
    Admission admission = new Admission(messageCipher.signer("admission"));
    return HazelcastInstanceFactory.newHazelcastInstance(
        config,
        config.getInstanceName(),
        new DefaultNodeContext() {
          @Override
          public NodeExtension createNodeExtension(Node member) {
            return new DefaultNodeExtension(member) {
              @Override
              public MemberSocketInterceptor getSocketInterceptor(EndpointQualifier endpoint) {
                return admission;
              }
            };
          }
        });
  }

  @Override
  public void init(Properties properties) {}

  @Override
  public void onConnect(Socket socket) throws IOException {
    String called = address(socket.getInetAddress(), socket.getPort());
    exchangeProofs(socket, "caller of " + called, called);
  }

  @Override
  public void onAccept(Socket socket) throws IOException {
    String called = address(socket.getLocalAddress(), socket.getLocalPort());
    exchangeProofs(socket, called, "caller of " + called);
  }

  /** A proof names its role and the address that was called, so it cannot be passed on. */
  private void exchangeProofs(Socket socket, String ownRole, String otherRole) throws IOException {
    long deadline = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(PATIENCE_MILLIS);
    int usualTimeout = socket.getSoTimeout();
    byte[] own = new byte[NONCE_BYTES];
    random.nextBytes(own);
    socket.getOutputStream().write(own);
    byte[] other = read(socket, NONCE_BYTES, deadline);
    socket.getOutputStream().write(proof(ownRole, own, other));
    byte[] offered = read(socket, Signer.SIGNATURE_BYTES, deadline);
    if (!MessageDigest.isEqual(offered, proof(otherRole, other, own))) {
      throw new IOException(socket.getRemoteSocketAddress() + " lacks this deployment's secret");
    }
    socket.setSoTimeout(usualTimeout);
  }

  private byte[] proof(String role, byte[] own, byte[] other) {
    return signer.signature(role, ByteBuffer.allocate(2 * NONCE_BYTES).put(own).put(other).array());
  }

  private static byte[] read(Socket socket, int length, long deadline) throws IOException {
    byte[] bytes = new byte[length];
    for (int have = 0; have < length; ) {
      socket.setSoTimeout(
          (int) Math.max(1, TimeUnit.NANOSECONDS.toMillis(deadline - System.nanoTime())));
      int read = socket.getInputStream().read(bytes, have, length - have);
      if (read < 0) {
        throw new IOException(socket.getRemoteSocketAddress() + " hung up without a proof");
      }
      have += read;
    }
    return bytes;
  }

  private static String address(InetAddress host, int port) {
    return HexFormat.of().formatHex(host.getAddress()) + ":" + port;
  }
}
