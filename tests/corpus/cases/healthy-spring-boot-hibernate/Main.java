package com.example;

import jakarta.persistence.Entity;
import jakarta.persistence.EntityManager;
import jakarta.persistence.Id;
import jakarta.persistence.PersistenceContext;
import java.util.List;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RestController;

@SpringBootApplication
public class Main {
  @Entity(name = "Product")
  public static class Product {
    @Id
    public long id;
    public String description;
  }

  @RestController
  public static class ProductController {
    @PersistenceContext
    private EntityManager entityManager;

    @GetMapping("/products/{id}")
    @Transactional
    public List<Product> updateProduct(@PathVariable long id) {
      Product product = new Product();
      product.id = id;
      product.description = Workload.createText(System.nanoTime(), 200);
      entityManager.merge(product);
      return entityManager.createQuery("from Product where id >= :id order by id", Product.class)
          .setParameter("id", id).setMaxResults(20).getResultList();
    }
  }

  public static void main(String[] arguments) throws Exception {
    int port = SpringApplication.run(Main.class, arguments).getEnvironment()
        .getRequiredProperty("local.server.port", Integer.class);
    Workload.signal("warm-up");
    Workload.repeat(30, 120, index -> Loopback.sendRequest(port, "/products/" + index));
    Workload.signalAfter(10, "load");
    Workload.signalAfter(15, "done");
    Workload.repeat(150, index -> Loopback.sendRequest(port, "/products/" + index % 500));
  }
}
