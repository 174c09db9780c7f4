package io.quire.bench;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.quire.gateway.demo.Account;
import io.quire.gateway.local.LocalServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Relays that add a delay to each trip to a server, and count the trips that follow one another.
 * Without a delay there is no relay.
 */
final class Network implements AutoCloseable {
  private static final int CHUNK_BYTES = 65_536;
  private static final int CHUNKS_IN_FLIGHT = 256;

  private final Duration delay;
  private final Map<Integer, ServerSocket> listeners = new HashMap<>();
  private final AtomicLong trips = new AtomicLong();

  private interface Transfer {
    void run() throws IOException, InterruptedException;
  }

  Network(Duration delay) {
    this.delay = delay;
  }

  /** The same database, reached over this network. */
  Account to(Account server) throws IOException {
    if (delay.isZero()) {
      return server;
    }
    ServerSocket listener = listeners.get(server.port());
    if (listener == null) {
      listener = listen(server.port());
      listeners.put(server.port(), listener);
    }
    return new Account(
        listener.getLocalPort(), server.user(), server.password(), server.database());
  }

  /**
   * The longest chain so far of requests of which each was sent after the answer to the one before.
   * Requests that overlap count once, whichever servers they go to.
   */
  long sequentialTrips() {
    return trips.get();
  }

  @Override
  public void close() throws IOException {
    for (ServerSocket listener : listeners.values()) {
      listener.close();
    }
  }

  private ServerSocket listen(int serverPort) throws IOException {
    InetAddress host = InetAddress.getAllByName(LocalServer.HOST)[0];
    ServerSocket listener = new ServerSocket(0, 256, host);
    inBackground(
        () -> {
          while (!listener.isClosed()) {
            Socket client = listener.accept();
            inBackground(() -> relay(client, host, serverPort));
          }
        });
    return listener;
  }

  private void relay(Socket client, InetAddress host, int port) throws IOException {
    try (client;
        Socket server = new Socket(host, port)) {
      client.setTcpNoDelay(true);
      server.setTcpNoDelay(true);
      AtomicLong trip = new AtomicLong();
      inBackground(() -> delayRequests(client, server, trip));
      byte[] buffer = new byte[CHUNK_BYTES];
      for (int length; (length = server.getInputStream().read(buffer)) > 0; ) {
        trips.accumulateAndGet(trip.get(), Math::max);
        client.getOutputStream().write(buffer, 0, length);
      }
    }
  }

  /** Each chunk is delayed from its own arrival, so pipelined requests share one delay. */
  private void delayRequests(Socket client, Socket server, AtomicLong trip)
      throws IOException, InterruptedException {
    ScheduledExecutorService sender = Executors.newSingleThreadScheduledExecutor();
    Semaphore room = new Semaphore(CHUNKS_IN_FLIGHT);
    try {
      byte[] buffer = new byte[CHUNK_BYTES];
      for (int length; (length = client.getInputStream().read(buffer)) > 0; ) {
        trip.set(trips.get() + 1);
        byte[] chunk = Arrays.copyOf(buffer, length);
        room.acquire();
        later(
            sender,
            () -> {
              room.release();
              server.getOutputStream().write(chunk);
            });
      }
    } finally {
      later(sender, server::close);
      sender.shutdown();
    }
  }

  private void later(ScheduledExecutorService sender, Transfer transfer) {
    var unused = sender.schedule(() -> untilClosed(transfer), delay.toNanos(), NANOSECONDS);
  }

  private static void inBackground(Transfer transfer) {
    Thread thread = new Thread(() -> untilClosed(transfer), "network");
    thread.setDaemon(true);
    thread.start();
  }

  private static void untilClosed(Transfer transfer) {
    try {
      transfer.run();
    } catch (IOException closed) {
      // One end has gone, and the other sees its connection close.
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
