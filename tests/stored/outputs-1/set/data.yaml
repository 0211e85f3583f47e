train: images/train
val: images/train
nc: 3
names:
  0: '1'
  1: '2'
  2: '3'
