image: shop:1
withBanner: true
